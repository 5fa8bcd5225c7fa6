#include "file/file_sink.h"

#include "base/units.h"
#include "config/combinations.h"
#include "config/templates.h"
#include "file/file_admin.h"
#include "file/writers.h"

namespace penstock::file {
namespace {

using config::Option;
using config::Problems;
using config::Type;
using config::Value;

Option format_option(std::vector<std::string> words) {
  return {
      .name = "format",
      .type = Type::choice,
      .help = "`jsonl` is a JSON value a line. `lines` writes a string as it is, without quotes.",
      .fallback = "jsonl",
      .words = std::move(words)};
}

Result<> check_path(const Value& path) {
  if (path.text.contains("{{"))
    return fail(R"("path" names one file and takes no template; use "dir")");
  if (path.text.ends_with('/'))
    return fail(R"("path" names a folder; add the file's name, or use "dir")");
  return {};
}

void check_combination(const Value& settings, Problems& problems) {
  const auto forbid = std::bind_front(config::forbid, std::cref(settings), std::ref(problems));
  const bool has_path = settings["path"].given;
  const bool is_csv = settings["format"].is("csv");
  if (!has_path && !settings["dir"].given && !settings["path"].is_misspelt &&
      !settings["dir"].is_misspelt)
    problems.error(settings.where, R"(sink "{}" needs "path", or "dir")", settings.key);
  forbid("dir", has_path, R"(does not go with "path"; remove one of the two)");
  constexpr auto needs_dir =
      R"(needs "dir" in place of "path", since only write-once files can have it)";
  forbid("roll", has_path, needs_dir);
  forbid("compression", has_path && !settings["compression"].is("none"), needs_dir);
  forbid("delivery", has_path && settings["delivery"].is("exactly_once"), needs_dir);
  forbid("format", is_csv && settings["columns"].children.empty(),
         R"(is csv, which needs "columns", such as {id: value.id})");
  forbid("columns", !is_csv && settings["format"], "needs format: csv");
  forbid("body", is_csv, R"(does not go with csv, which writes "columns")");
}

LineFormat add_line_slots(const Value& settings, std::vector<Slot>& slots) {
  LineFormat format{.first_cell = slots.size()};
  if (!settings["format"].is("csv")) {
    slots.push_back(
        {settings["format"].is("lines") ? Slot::Form::line : Slot::Form::json, settings["body"]});
    return format;
  }
  std::vector<Cell> names;
  for (const Value& column : settings["columns"].children) {
    slots.push_back({.source = column});
    names.emplace_back(Cell::Kind::text, column.key);
  }
  append_csv_row(names, format.csv_header);
  return format;
}

Sink make_file_sink(const Value& settings, Problems& problems) {
  check_combination(settings, problems);
  const Value& dir = settings["dir"];
  Sink sink{.longest_staging = std::min(settings["roll"]["age"].duration(), forever)};
  if (dir && !is_fixed(dir))
    sink.slots.push_back({Slot::Form::text, dir, escape_for_folder, check_filled_folder});
  const LineFormat format = add_line_slots(settings, sink.slots);
  if (dir && settings["format"] && settings["compression"]) {
    Layout layout = Layout::read(settings, format);
    sink.admin = folder_admin(layout, real_disk());
    sink.make_checkpoint_writer = [layout](const SinkContext& context) mutable {
      layout.group = context.group();
      return make_folder_writer(layout, real_disk());
    };
  } else {
    sink.admin = appender_admin(settings["path"].text);
    sink.make_writer = [path = settings["path"].text, format](const SinkContext&) {
      return make_appender(path, format);
    };
  }
  return sink;
}

Sink make_stdout_sink(const Value& settings, Problems& /*problems*/) {
  Sink sink{.make_writer = [](const SinkContext&) { return make_stdout_writer(); }};
  add_line_slots(settings, sink.slots);
  sink.admin.inspect = [](const SinkContext&, Batch, Findings& findings, Deadline) {
    findings.warn("standard output is neither durable nor idempotent; use it to try things out");
  };
  return sink;
}

}  // namespace

SinkType sink_type() {
  return {.name = "file",
          .help =
              "Appends to one file, or fills a folder with write-once files; see "
              "[Files](sinks/file.md).",
          .options =
              {{.name = "path",
                .type = Type::path,
                .help = "The file to append to. A sink has this or `dir`.",
                .check = check_path},
               {.name = "dir",
                .type = Type::text_template,
                .help = "The folder for write-once files. Missing folders are made.",
                .check = check_folder_template},
               format_option({"jsonl", "lines", "csv"}),
               body_option(),
               {.name = "columns",
                .type = Type::map,
                .help = "For `csv`: the header's names and their values, in order.",
                .children = {{.name = "column", .type = Type::expression}}},
               compression_option("Of write-once files."),
               {.name = "roll",
                .type = Type::section,
                .help = "When a write-once file is finished. Its records are committed only then.",
                .children = {{.name = "size",
                              .type = Type::size,
                              .help = "Before compression.",
                              .fallback = "128MiB",
                              .min = 1},
                             {.name = "age",
                              .type = Type::duration,
                              .help = "Since its first record was written.",
                              .fallback = "5m",
                              .min = 1}}},
               delivery_option("`exactly_once` keeps the offsets in a state file within `dir`.")},
          .default_batch_records = 50'000,
          .default_batch_bytes = 16 * MiB,
          .destination_keys = {"path", "dir"},
          .make = make_file_sink};
}

SinkType stdout_sink_type() {
  return {.name = "stdout",
          .help = "Writes lines to standard output; see [Files](sinks/file.md#standard-output).",
          .options = {format_option({"jsonl", "lines"}), body_option()},
          .default_batch_records = 10'000,
          .default_batch_bytes = 4 * MiB,
          .make = make_stdout_sink};
}

}  // namespace penstock::file
