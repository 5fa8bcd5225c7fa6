#include "file/file_sink.h"

#include "base/units.h"
#include "file/writers.h"

namespace penstock::file {
namespace {

using config::Option;
using config::Problems;
using config::Type;
using config::Value;

Option format_option() {
  return {
      .name = "format",
      .type = Type::choice,
      .help = "`jsonl` is a JSON value a line. `lines` writes a string as it is, without quotes.",
      .fallback = "jsonl",
      .words = {"jsonl", "lines"}};
}

std::vector<Slot> line_slots(const Value& settings) {
  return {{.form = settings["format"].is("lines") ? Slot::Form::line : Slot::Form::json,
           .source = settings["body"]}};
}

Result<> check_path(const Value& path) {
  if (path.text.contains("{{")) return fail(R"("path" names one file and takes no template)");
  if (path.text.ends_with('/')) return fail(R"("path" names a folder; add the file's name)");
  return {};
}

Sink make_file_sink(const Value& settings, Problems& /*problems*/) {
  return {.slots = line_slots(settings),
          .make_writer = [path = settings["path"].text] { return make_appender(path); }};
}

Sink make_stdout_sink(const Value& settings, Problems& /*problems*/) {
  return {.slots = line_slots(settings), .make_writer = make_stdout_writer};
}

}  // namespace

SinkType sink_type() {
  return {.name = "file",
          .help = "Appends lines to a file; see [Sinks](sinks.md#file).",
          .options = {{.name = "path",
                       .type = Type::path,
                       .help = "The file. It and its folders are made if they are missing.",
                       .required = true,
                       .check = check_path},
                      format_option(),
                      body_option()},
          .default_batch_records = 50'000,
          .default_batch_bytes = 16 * MiB,
          .make = make_file_sink};
}

SinkType stdout_sink_type() {
  return {.name = "stdout",
          .help = "Writes lines to standard output; see [Sinks](sinks.md#stdout).",
          .options = {format_option(), body_option()},
          .default_batch_records = 10'000,
          .default_batch_bytes = 4 * MiB,
          .make = make_stdout_sink};
}

}  // namespace penstock::file
