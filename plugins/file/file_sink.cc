#include "file/file_sink.h"

#include "config/combinations.h"
#include "config/templates.h"
#include "config/yaml_text.h"
#include "file/folder_sink.h"
#include "file/inspection.h"
#include "file/writers.h"

namespace penstock::file {
namespace {

using config::Problems;
using config::Value;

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
  forbid(settings.columns, !is_csv && settings.format, "needs format: csv");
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
  append_csv_row(names, format.csv_header);
  return format;
}

// The sink with `path`.
class AppendSink final : public DirectSink {
 public:
  AppendSink(Path path, LineFormat format, std::vector<Slot> slots)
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

  Path path_;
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
  const LineFormat format = add_line_slots(settings, slots);
  if (!settings.dir || !settings.format || !settings.compression)
    return std::make_unique<AppendSink>(*settings.path, format, std::move(slots));
  Layout layout = Layout::read(entry.name(), settings, format);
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
    return !answers.dir.empty();
  }

  void complete(SinkAnswers& answers, const std::string& topic, const Ask& ask) const override {
    ask(answers.dir, "The folder", topic);
  }

  [[nodiscard]] std::string draft_entry(const SinkAnswers& answers, const std::string& /*url*/,
                                        const SampleGuesses& /*guesses*/) const override {
    return fmt::format(R"(  archive:
    type: file
    dir: {}
    roll: {{size: 128MiB, age: 1m}}  # a file appears once it is whole
    delivery: exactly_once
)",
                       config::yaml_scalar(answers.dir));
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
              "Appends to one file, or fills a folder with write-once files; see "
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
