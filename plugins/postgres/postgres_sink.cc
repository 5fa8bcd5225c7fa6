#include "postgres/postgres_sink.h"

#include <libpq-fe.h>

#include "postgres/inspection.h"
#include "postgres/lag_table.h"
#include "postgres/postgres_admin.h"
#include "postgres/postgres_draft.h"
#include "postgres/postgres_writer.h"
#include "postgres/read_target.h"
#include "postgres/row_identifier.h"
#include "postgres/test_write.h"

namespace penstock::postgres {
namespace {

// What the at-least-once and exactly-once sinks share. `Base` says how the sink commits.
template <class Base>
class PostgresSink : public Base, private LagTable, private WriteTester {
 public:
  PostgresSink(Target target, std::vector<Slot> slots)
      : target_(std::move(target)), slots_(std::move(slots)) {}

  [[nodiscard]] std::vector<Slot> slots() const final { return slots_; }
  [[nodiscard]] const LagTable* lag_table() const final { return this; }
  [[nodiscard]] const WriteTester* write_tester() const final { return this; }

  [[nodiscard]] WriteLimits write_limits() const final {
    if (target_.sql.empty()) return {};
    // Two lanes that update the same rows in different orders would deadlock.
    return {.default_concurrency = 1};
  }

  [[nodiscard]] std::unique_ptr<RowIdentifier> make_row_identifier() const final {
    return target_.goes_by_key() ? postgres::make_row_identifier(target_) : nullptr;
  }

  void inspect(const SinkContext& /*context*/, Batch sample, Findings& findings,
               Deadline deadline) const final {
    postgres::inspect(target_, sample, findings, deadline);
  }

 protected:
  [[nodiscard]] const Target& target() const { return target_; }

 private:
  [[nodiscard]] SinkResult<> write_lag(const LagSnapshot& snapshot, Deadline deadline) const final {
    return postgres::write_lag(target_, snapshot, deadline);
  }

  [[nodiscard]] SinkResult<std::vector<Failure>> test_write(Batch batch,
                                                            Deadline deadline) const final {
    return postgres::test_write(target_, batch, deadline);
  }

  Target target_;
  std::vector<Slot> slots_;
};

class AtLeastOnceSink final : public PostgresSink<DirectSink> {
 public:
  using PostgresSink::PostgresSink;

 private:
  [[nodiscard]] std::unique_ptr<Writer> make_writer(const SinkContext& context) const override {
    return postgres::make_writer(target(), context);
  }
};

class ExactlyOnceSink final : public PostgresSink<StoredOffsetsSink> {
 public:
  using PostgresSink::PostgresSink;

 private:
  [[nodiscard]] std::unique_ptr<CheckpointWriter> make_checkpoint_writer(
      const SinkContext& context) const override {
    return postgres::make_checkpoint_writer(target(), context);
  }

  [[nodiscard]] std::unique_ptr<Writer> make_replay_writer(
      const SinkContext& context) const override {
    return postgres::make_replay_writer(target(), context);
  }

  [[nodiscard]] SinkResult<Offsets> read_offsets(const SinkContext& context,
                                                 const std::vector<Partition>& partitions,
                                                 Deadline deadline) const override {
    return postgres::read_offsets(target(), context, partitions, deadline);
  }

  [[nodiscard]] SinkResult<> move_offsets(const SinkContext& context, const Offsets& offsets,
                                          Deadline deadline) const override {
    return postgres::move_offsets(target(), context, offsets, deadline);
  }

  [[nodiscard]] SinkResult<std::optional<GapList>> read_gaps(const SinkContext& context,
                                                             const Partition& partition,
                                                             Offset first, Offset last,
                                                             Deadline deadline) const override {
    return postgres::read_gaps(target(), context, partition, first, last, deadline);
  }
};

std::unique_ptr<Sink> make_sink(const SinkEntry& entry, config::Problems& problems) {
  const auto settings = entry.own_settings<PostgresSettings>();
  check_combination(entry, settings, problems);
  Target target = read_target(entry.name(), settings, entry.log);
  target.keeps_partition_order = *entry.common.order == Order::partition;
  const auto& topics = entry.source.topics;
  target.merges_topics =
      !target.table.empty() && !entry.common.when.given &&
      (topics.size() > 1 || (topics.size() == 1 && topics.front().starts_with('^')));
  auto slots = make_slots(entry.section, settings,
                          *entry.common.tombstones == Tombstones::delete_row, target);
  if (!target.is_exactly_once)
    return std::make_unique<AtLeastOnceSink>(std::move(target), std::move(slots));
  check_checkpoint_settings(entry, "delivery: exactly_once", problems);
  return std::make_unique<ExactlyOnceSink>(std::move(target), std::move(slots));
}

}  // namespace

SinkType sink_type() {
  return {.name = "postgres",
          .title = "Postgres",
          .help = "Writes rows to a table, or runs a statement; see [Postgres](sinks/postgres.md).",
          .options = config::options_of<PostgresSettings>(),
          .default_concurrency = 2,
          .max_concurrency = 64,
          .default_batch_records = 10'000,
          .default_batch_bytes = 8 * MiB,
          .destination_keys = {"url", "table", "sql", "offsets_table"},
          .can_delete = true,
          .has_lag_table = true,
          .library = fmt::format("libpq {}.{}", PQlibVersion() / 10'000, PQlibVersion() % 10'000),
          .draft = &sink_draft(),
          .make = make_sink};
}

}  // namespace penstock::postgres
