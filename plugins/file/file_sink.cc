#include "file/file_sink.h"

#include "config/combinations.h"
#include "config/templates.h"
#include "config/yaml_text.h"
#include "file/folder_sink.h"
#include "file/inspection.h"
#include "file/writers.h"
#include "parquet/row_settings.h"

namespace penstock::file {
namespace {

using config::Problems;
using config::Value;

// Leaves room below S3's limit on the number of parts.
constexpr size_t largest_roll_in_bucket = 32 * GiB;
static_assert(largest_roll_in_bucket < aws::Bucket::part_size * aws::Bucket::most_parts);

void check_combination(const SinkEntry& entry, const FileSettings& settings, Problems& problems) {
  const auto forbid = std::bind_front(config::forbid, std::ref(problems));
  const bool has_path = settings.path.given;
  const bool is_csv = *settings.format == Encoding::csv;
  if (!has_path && !settings.dir.given && !settings.path.is_misspelt && !settings.dir.is_misspelt)
    problems.error(entry.section.where, R"(sink "{}" needs "path", or "dir")", entry.name());
  forbid(settings.dir, has_path, R"(does not go with "path"; remove one of the two)");
  constexpr auto needs_dir =
      R"(needs "dir" in place of "path", since only write-once files can have it)";
  forbid(settings.roll, has_path, needs_dir);
  forbid(settings.compression, has_path && *settings.compression != Compression::none, needs_dir);
  forbid(settings.delivery, has_path && *settings.delivery == Guarantee::exactly_once, needs_dir);
  forbid(entry.common.concurrency, has_path && *entry.common.concurrency > 1,
         R"(must be 1 with "path", since there is one file; remove it, or use "dir")");
  forbid(settings.format, is_csv && settings.columns.children.empty(),
         R"(is csv, which needs "columns", such as {id: value.id})");
  forbid(settings.escape_formulas, !is_csv && settings.format, "needs format: csv");
  const bool is_parquet = *settings.format == Encoding::parquet;
  const bool is_not_parquet = !is_parquet && settings.format;
  forbid(settings.columns, !is_csv && is_not_parquet, "needs format: csv, or format: parquet");
  forbid(
      settings.format, is_parquet && has_path,
      R"(is parquet, which needs "dir" in place of "path", since such a file cannot be appended to)");
  forbid(settings.schema, is_not_parquet, "needs format: parquet");
  forbid(settings.unknown_fields, is_not_parquet, "needs format: parquet");
  forbid(
      settings.unknown_fields,
      is_parquet && !settings.schema.given &&
          *settings.unknown_fields != parquet::UnknownFields::add_columns,
      R"(must be add_columns without a "schema", since every field is unknown; add one, or remove this key)");
  forbid(settings.compression, is_not_parquet && *settings.compression == Compression::snappy,
         "is snappy, which needs format: parquet");
  forbid(settings.body, is_parquet && settings.columns.given,
         R"(does not go with "columns"; write it there, as "*")");
  const bool has_bucket = settings.dir && aws::Location::is_url(with_sample_data(settings.dir));
  forbid(settings.s3, !has_bucket && (has_path || settings.dir),
         R"(needs a "dir" that starts with s3://)");
  forbid(settings.roll->size, has_bucket && *settings.roll->size > largest_roll_in_bucket,
         "may be at most 32GiB in a bucket");
  forbid(settings.body, is_csv, R"(does not go with csv, which writes "columns")");
}

Slot line_slot(Encoding encoding, const Value& body) {
  return {encoding == Encoding::lines ? Slot::Form::line : Slot::Form::json, body};
}

LineFormat add_line_slots(const FileSettings& settings, std::vector<Slot>& slots) {
  LineFormat format{.first_cell = slots.size()};
  if (*settings.format != Encoding::csv) {
    slots.push_back(line_slot(*settings.format, settings.body));
    return format;
  }
  std::vector<Cell> names;
  for (const Value& column : settings.columns.children) {
    slots.push_back({.source = column});
    names.emplace_back(Cell::Kind::text, column.key);
  }
  format.escapes_formulas = *settings.escape_formulas;
  append_csv_row(names, format.escapes_formulas, format.csv_header);
  return format;
}

LineFormat add_row_slot(const FileSettings& settings,
                        std::shared_ptr<parquet::SchemaTracker> tracker, std::vector<Slot>& slots) {
  slots.push_back({.form = Slot::Form::row,
                   .source = settings.columns.children.empty() ? settings.body : settings.columns,
                   .admit = std::bind_front(&parquet::SchemaTracker::admit, std::move(tracker))});
  return {.first_cell = slots.size() - 1};
}

// Null for a folder on a disk.
std::shared_ptr<aws::Bucket> make_bucket(const SinkEntry& entry, const FileSettings& settings,
                                         Problems& problems) {
  const std::string dir = with_sample_data(settings.dir);
  if (!aws::Location::is_url(dir)) return nullptr;
  return std::make_shared<aws::Bucket>(aws::Location::parse(dir).value().bucket,
                                       settings.s3->read(problems), entry.log);
}

// The sink with `path`.
class AppendSink final : public DirectSink {
 public:
  AppendSink(FilePath path, LineFormat format, std::vector<Slot> slots)
      : path_(std::move(path)), format_(std::move(format)), slots_(std::move(slots)) {}

  [[nodiscard]] std::vector<Slot> slots() const override { return slots_; }

  void inspect(const SinkContext& /*context*/, Batch /*sample*/, Findings& findings,
               Deadline /*deadline*/) const override {
    inspect_place(path_, true, findings);
    findings.warn(R"(it is not idempotent, so a crash can write a line twice; if that does harm, )"
                  R"(use "dir" with delivery: exactly_once)");
  }

 private:
  [[nodiscard]] std::unique_ptr<Writer> make_writer(const SinkContext& context) const override {
    return make_appender(path_, format_, context.log);
  }

  FilePath path_;
  LineFormat format_;
  std::vector<Slot> slots_;
};

class StdoutSink final : public DirectSink {
 public:
  explicit StdoutSink(const StdoutSettings& settings)
      : slot_(line_slot(*settings.format, settings.body)) {}

  [[nodiscard]] std::vector<Slot> slots() const override { return {slot_}; }
  [[nodiscard]] SinkResources resources() const override { return {.uses_stdout = true}; }

  void inspect(const SinkContext& /*context*/, Batch /*sample*/, Findings& findings,
               Deadline /*deadline*/) const override {
    findings.warn("standard output is neither durable nor idempotent; use it to try things out");
  }

 private:
  [[nodiscard]] std::unique_ptr<Writer> make_writer(const SinkContext& /*context*/) const override {
    return make_stdout_writer();
  }

  Slot slot_;
};

std::unique_ptr<Sink> make_file_sink(const SinkEntry& entry, Problems& problems) {
  const auto settings = entry.own_settings<FileSettings>();
  check_combination(entry, settings, problems);
  std::vector<Slot> slots;
  if (settings.dir && !is_fixed(settings.dir))
    slots.push_back({Slot::Form::text, settings.dir, escape_for_folder, check_filled_folder});
  const auto tracker = *settings.format == Encoding::parquet
                           ? parquet::make_tracker(entry, settings.schema, settings.unknown_fields)
                           : nullptr;
  const LineFormat format =
      tracker ? add_row_slot(settings, tracker, slots) : add_line_slots(settings, slots);
  if (!settings.dir || !settings.format || !settings.compression)
    return std::make_unique<AppendSink>(*settings.path, format, std::move(slots));
  Layout layout = Layout::read(entry.name(), settings, format);
  layout.bucket = make_bucket(entry, settings, problems);
  layout.tracker = tracker;
  check_checkpoint_settings(entry, layout.is_exactly_once ? "delivery: exactly_once" : R"("dir")",
                            problems);
  return make_folder_sink(std::move(layout), std::move(slots),
                          std::min(*settings.roll->age, forever));
}

std::unique_ptr<Sink> make_stdout_sink(const SinkEntry& entry, Problems& /*problems*/) {
  return std::make_unique<StdoutSink>(entry.own_settings<StdoutSettings>());
}

class FileDraft final : public SinkDraft {
  [[nodiscard]] bool is_implied_by(const SinkAnswers& answers) const override {
    return !answers.dir.empty() || !answers.format.empty();
  }

  void complete(SinkAnswers& answers, const std::string& topic, const Ask& ask) const override {
    ask(answers.dir, "The folder", topic);
  }

  [[nodiscard]] std::string draft_entry(const SinkAnswers& answers, const std::string& /*url*/,
                                        const SampleGuesses& guesses) const override {
    std::string format =
        answers.format.empty() ? "" : fmt::format("    format: {}\n", answers.format);
    format += parquet::draft_schema(guesses);
    return fmt::format(R"(  archive:
    type: file
    dir: {}
{}    roll: {{size: 128MiB, age: 1m}}  # a file appears once it is whole
    delivery: exactly_once
)",
                       config::yaml_scalar(answers.dir), format);
  }
};

class StdoutDraft final : public SinkDraft {
  [[nodiscard]] std::string draft_entry(const SinkAnswers& /*answers*/, const std::string& /*url*/,
                                        const SampleGuesses& /*guesses*/) const override {
    return "  out:\n    type: stdout\n";
  }
};

}  // namespace

SinkType sink_type() {
  static const FileDraft draft;
  return {.name = "file",
          .help =
              "Appends to one file, or fills a folder or a bucket with write-once files; see "
              "[Files](sinks/file.md).",
          .options = config::options_of<FileSettings>(),
          .max_concurrency = 16,
          .default_batch_records = 50'000,
          .default_batch_bytes = 16 * MiB,
          .destination_keys = {"path", "dir"},
          .draft = &draft,
          .make = make_file_sink};
}

SinkType stdout_sink_type() {
  static const StdoutDraft draft;
  return {.name = "stdout",
          .help = "Writes lines to standard output; see [Files](sinks/file.md#standard-output).",
          .options = config::options_of<StdoutSettings>(),
          .default_batch_records = 10'000,
          .default_batch_bytes = 4 * MiB,
          .draft = &draft,
          .make = make_stdout_sink};
}

}  // namespace penstock::file
