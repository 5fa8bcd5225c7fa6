#include "file/file_settings.h"

#include "file/layout.h"
#include "parquet/row_settings.h"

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
             .help = "The folder for write-once files, or `s3://BUCKET/FOLDER`; see "
                     "[S3](sinks/s3.md). Missing folders are created.",
             .check = check_folder_template});
  bind(format, format_option({"jsonl", "lines", "csv", "parquet"}));
  bind(body, body_option());
  bind(
      columns,
      {.name = "columns",
       .type = Type::map,
       .help =
           R"(For `csv` and `parquet`: the columns and their values, in order. With `parquet`, add `"*": value` to also write each field by name.)",
       .children = {{.name = "column", .type = Type::expression}}});
  bind(escape_formulas,
       {.name = "escape_formulas",
        .type = Type::boolean,
        .help = "For `csv`: whether text that a spreadsheet would read as a formula gets a `'` in "
                "front. Set `false` only for files that programs read.",
        .fallback = "true"});
  bind(schema, {.name = "schema",
                .type = Type::data,
                .help = "For `parquet`: the type of each field; see [Parquet](sinks/parquet.md).",
                .computed_default = "taken from the records",
                .check = parquet::check_schema});
  bind(unknown_fields,
       {.name = "unknown_fields",
        .type = Type::choice,
        .help = "For `parquet`: what to do with a field that `schema` lacks. `ignore` counts such "
                "fields and logs each once. `reject` dead-letters the record as `unknown_field`.",
        .computed_default = "`ignore` with a `schema`, else `add_columns`",
        .words = {"ignore", "reject", "add_columns"}});
  Option codec = compression_option(
      "How write-once files are compressed. For `parquet`, the default is `zstd`. Only `parquet` "
      "takes `snappy`.");
  codec.words.emplace_back("snappy");
  bind(compression, std::move(codec));
  bind(roll, {.name = "roll",
              .help = "When a write-once file is finished. Its records are committed only then."});
  bind(delivery, delivery_option("`exactly_once` keeps the offsets in a state file within `dir`."));
  bind(s3,
       {.name = "s3", .help = "How to reach the bucket in `dir`. AWS needs none of these keys."});
}

void StdoutSettings::declare(config::Binder& bind) {
  bind(format, format_option({"jsonl", "lines"}));
  bind(body, body_option());
}

}  // namespace penstock::file
