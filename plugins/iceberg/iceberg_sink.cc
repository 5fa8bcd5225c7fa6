#include "iceberg/iceberg_sink.h"

#include <atomic>

#include "base/text.h"
#include "config/yaml_text.h"
#include "iceberg/errors.h"
#include "iceberg/iceberg_settings.h"
#include "iceberg/inspection.h"
#include "iceberg/offset_admin.h"
#include "iceberg/writers.h"
#include "parquet/row_settings.h"
#include "staging/staged_sink.h"

namespace penstock::iceberg {
namespace {

// Commands that do not ask the catalog hold the rows against the declared schema, or infer one.
// Once the sink is opened, only the tables count.
struct OfflineSchema {
  RecordResult<> admit(Document& document, NodeId row) const {
    return is_sink_open ? RecordResult<>{} : tracker->admit(document, row);
  }

  std::shared_ptr<parquet::SchemaTracker> tracker;
  std::atomic<bool> is_sink_open = false;
};

class IcebergSink final : public StagedSink, private OffsetStore {
 public:
  IcebergSink(const SinkEntry& entry, const IcebergSettings& settings, config::Problems& problems)
      : target_(read_target(entry, settings, problems)),
        commit_every_(std::min(*settings.commit_every, forever)) {
    offline_->tracker = parquet::make_tracker(entry, settings.schema, settings.unknown_fields);
    if (target_.is_template)
      slots_.push_back({Slot::Form::text, settings.table, escape_for_table, check_filled_table});
    slots_.push_back(
        {.form = Slot::Form::row,
         .source = settings.columns.children.empty() ? settings.body : settings.columns,
         .admit = std::bind_front(&OfflineSchema::admit, offline_)});
  }

  [[nodiscard]] std::vector<Slot> slots() const override { return slots_; }

  [[nodiscard]] WriteLimits write_limits() const override {
    return {.longest_staging = commit_every_, .shares_files = true};
  }

  [[nodiscard]] const OffsetStore* offset_store() const override {
    return target_.is_exactly_once ? this : nullptr;
  }

  [[nodiscard]] std::vector<std::string> schema() const override {
    return to_lines(*offline_->tracker->schema());
  }

  void inspect(const SinkContext& context, Batch sample, Findings& findings,
               Deadline deadline) const override {
    Warehouse warehouse{target_, context};
    iceberg::inspect(warehouse, sample, findings, deadline);
  }

 private:
  [[nodiscard]] AnyStaging make_staging(const SinkContext& context, size_t lanes) const override {
    offline_->is_sink_open = true;
    const auto spool = Spool::in_temporary_folder();
    // Rows wait in the spool, so most of the memory goes to the size of the row groups.
    const size_t for_encoding = context.staging_memory / 4 * 3;
    return SharedStaging{.publisher = make_publisher(target_, context, spool, for_encoding / lanes),
                         .spool = spool,
                         .encoding_memory = for_encoding};
  }

  [[nodiscard]] std::unique_ptr<Writer> make_replay_writer(
      const SinkContext& context) const override {
    offline_->is_sink_open = true;
    return iceberg::make_replay_writer(target_, context);
  }

  [[nodiscard]] bool has_one_offset_each() const override { return !target_.is_template; }

  [[nodiscard]] SinkResult<Offsets> read_offsets(const SinkContext& context,
                                                 const std::vector<Partition>& partitions,
                                                 Deadline deadline) const override {
    Warehouse warehouse{target_, context};
    return guarded([&] { return iceberg::read_offsets(warehouse, partitions, deadline); });
  }

  [[nodiscard]] SinkResult<> move_offsets(const SinkContext& context, const Offsets& offsets,
                                          Deadline deadline) const override {
    Warehouse warehouse{target_, context};
    return guarded([&] { iceberg::move_offsets(warehouse, offsets, deadline); });
  }

  [[nodiscard]] SinkResult<std::optional<GapList>> read_gaps(const SinkContext& context,
                                                             const Partition& partition,
                                                             Offset first, Offset last,
                                                             Deadline deadline) const override {
    Warehouse warehouse{target_, context};
    return guarded([&] { return iceberg::read_gaps(warehouse, partition, first, last, deadline); });
  }

  Target target_;
  Duration commit_every_;
  std::shared_ptr<OfflineSchema> offline_ = std::make_shared<OfflineSchema>();
  std::vector<Slot> slots_;
};

class IcebergDraft final : public SinkDraft {
  [[nodiscard]] bool has_table_name() const override { return true; }

  void complete(SinkAnswers& answers, const std::string& topic, const Ask& ask) const override {
    ask(answers.url, "The URL of the REST catalog", "http://localhost:8181");
    std::string name = topic;
    std::ranges::replace_if(name, std::not_fn(is_name_char), '_');
    ask(answers.table, "The table, with its namespace", "kafka." + name);
  }

  [[nodiscard]] std::string draft_entry(const SinkAnswers& answers, const std::string& url,
                                        const SampleGuesses& guesses) const override {
    return fmt::format(R"(  lake:
    type: iceberg
    catalog:
      url: {}
      # warehouse: NAME
      # token: ${{CATALOG_TOKEN}}  # or oauth2, or sigv4
    table: {}
    create: true
{}    # partition_by: [day(COLUMN)]
    commit_every: 1m  # records appear with each commit
    # expire_snapshots: 3d
)",
                       url, config::yaml_scalar(answers.table), parquet::draft_schema(guesses));
  }
};

std::unique_ptr<Sink> make_iceberg_sink(const SinkEntry& entry, config::Problems& problems) {
  return std::make_unique<IcebergSink>(entry, entry.own_settings<IcebergSettings>(), problems);
}

}  // namespace

SinkType sink_type() {
  static const IcebergDraft draft;
  return {
      .name = "iceberg",
      .title = "Iceberg",
      .help = "Appends to Iceberg tables through a REST catalog; see [Iceberg](sinks/iceberg.md).",
      .options = config::options_of<IcebergSettings>(),
      .max_concurrency = 8,
      .default_batch_records = 10'000,
      .default_batch_bytes = 2 * MiB,
      .destination_keys = {"catalog", "table"},
      .draft = &draft,
      .make = make_iceberg_sink};
}

}  // namespace penstock::iceberg
