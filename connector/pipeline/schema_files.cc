#include "pipeline/schema_files.h"

#include "base/digest.h"
#include "base/files.h"
#include "base/text.h"
#include "config/combinations.h"

namespace penstock {
namespace {

constexpr size_t largest_schema_file = 8 * MiB;
constexpr size_t most_schema_files = 100;

// protoc finds an import under a root folder, which is usually the file's own or one above it.
std::optional<std::string> read_import(const std::filesystem::path& importer,
                                       const std::string& name) {
  std::error_code ignored;
  for (auto folder = std::filesystem::absolute(importer, ignored).lexically_normal();
       folder.has_relative_path();) {
    folder = folder.parent_path();
    if (const auto text = read_file(folder / name, largest_schema_file))
      return std::string{without_bom(*text)};
  }
  return std::nullopt;
}

// Returns whether the files are worth reading.
bool check_format_keys(const FormatSettings& settings, Side side, bool has_registry,
                       config::Problems& problems) {
  const auto& [format, schema, message] = settings;
  if (!format) return false;
  const bool is_protobuf = *format == Format::protobuf;
  const bool takes_files = is_protobuf || *format == Format::avro;
  config::forbid(problems, schema, !takes_files,
                 fmt::format("needs {}: avro, or protobuf", format.key).c_str());
  config::forbid(problems, message, !is_protobuf,
                 fmt::format("needs {}: protobuf", format.key).c_str());
  if (!takes_files || schema.is_misspelt) return false;
  // Containers bring their own schemas.
  if (schema.children.empty() && (is_protobuf || side == Side::key || has_registry)) {
    problems.error(
        format.where,
        R"({0}: {1} needs "{2}", the schema's file. If the records name schemas of a registry, write {0}: registry)",
        format.key, format.text, schema.key);
    return false;
  }
  if (const size_t most = is_protobuf ? 1 : most_schema_files; schema.children.size() > most) {
    problems.error(schema.where, R"("{}" takes at most {} for {})", schema.key,
                   count_of(most, "file"), format.text);
    return false;
  }
  return std::ranges::all_of(schema.children,
                             [](const config::Value& file) { return static_cast<bool>(file); });
}

}  // namespace

void FormatSettings::declare(config::Binder& bind, Side side) {
  const bool is_key = side == Side::key;
  const std::string prefix = is_key ? "key_" : "";
  std::vector<std::string> words{"json", "text", "bytes", "registry", "avro", "protobuf"};
  if (is_key) words.insert(words.end(), {"int32", "int64", "uuid"});
  bind(format,
       {.name = prefix + "format",
        .type = config::Type::choice,
        .help = fmt::format("How {}s are decoded; see [Formats](formats.md).", name_of(side)),
        .fallback = is_key ? "text" : "json",
        .words = std::move(words)});
  bind(schema, {.name = prefix + "schema",
                .type = config::Type::list,
                .help = fmt::format("The schema of the {}s: one or more `.avsc` files for `avro`, "
                                    "or a `.proto` file or a descriptor set for `protobuf`.",
                                    name_of(side)),
                .children = {{.name = "file", .type = config::Type::path}}});
  bind(message,
       {.name = prefix + "message",
        .help = fmt::format("For `protobuf`: the message type of the {}s, such as `shop.Order`.",
                            name_of(side)),
        .computed_default = "the file's only message"});
}

SchemaFiles read_schema_files(const FormatSettings& settings, Side side, bool has_registry,
                              config::Problems& problems) {
  if (!check_format_keys(settings, side, has_registry, problems)) return {};
  const bool is_avro = *settings.format == Format::avro;
  std::vector<SchemaText> files;
  std::string contents = *settings.message;
  for (const config::Value& file : settings.schema.children) {
    const auto text = read_file(file.text, largest_schema_file);
    if (!text) {
      problems.error(file.where, "{}", text.error());
      return {};
    }
    files.push_back({file.text, std::string{without_bom(*text)}});
    contents += digest("sha256", *text);
  }
  const auto import = [&](const std::string& name) {
    auto text = read_import(files.front().name, name);
    contents += digest("sha256", text.value_or(""));
    return text;
  };
  auto schema = is_avro ? compile_avro_files(files)
                        : compile_protobuf_file(files.front(), *settings.message, import);
  if (!schema) problems.error(settings.schema.where, "{}", schema.error());
  return {schema.value_or(nullptr), std::move(contents)};
}

}  // namespace penstock
