#include "file/file_settings.h"

#include "file/layout.h"

namespace penstock::file {
namespace {

using config::Option;
using config::Type;
using config::Value;

Option format_option(std::vector<std::string> words) {
  return {.name = "format",
          .type = Type::choice,
          .help =
              "`jsonl` writes one JSON value on each line. `lines` writes a string as it is, "
              "without quotes.",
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

}  // namespace

void RollSettings::declare(config::Binder& bind) {
  bind(size, {.name = "size",
              .type = Type::size,
              .help = "A file is finished at this size, measured before compression.",
              .fallback = "128MiB",
              .min = 1});
  bind(age, {.name = "age",
             .type = Type::duration,
             .help = "A file is finished this long after its first record was written.",
             .fallback = "5m",
             .min = 1});
}

void FileSettings::declare(config::Binder& bind) {
  bind(path, {.name = "path",
              .type = Type::path,
              .help = "The file to append to. Give either this or `dir`.",
              .check = check_path});
  bind(dir, {.name = "dir",
             .type = Type::text_template,
             .help = "The folder for write-once files. Missing folders are created.",
             .check = check_folder_template});
  bind(format, format_option({"jsonl", "lines", "csv"}));
  bind(body, body_option());
  bind(columns, {.name = "columns",
                 .type = Type::map,
                 .help = "For `csv`: the header's names and their values, in order.",
                 .children = {{.name = "column", .type = Type::expression}}});
  bind(compression, compression_option("How write-once files are compressed."));
  bind(roll, {.name = "roll",
              .help = "When a write-once file is finished. Its records are committed only then."});
  bind(delivery, delivery_option("`exactly_once` keeps the offsets in a state file within `dir`."));
}

void StdoutSettings::declare(config::Binder& bind) {
  bind(format, format_option({"jsonl", "lines"}));
  bind(body, body_option());
}

}  // namespace penstock::file
