#include "cli/init/guesses.h"

#include <map>
#include <set>

#include "base/text.h"
#include "decode/decoder.h"
#include "record/typed_values.h"

namespace penstock::cli {
namespace {

using Messages = std::span<const std::shared_ptr<const Chunk>>;

// Short Protobuf and Avro values are often valid UTF-8, but they have control characters.
bool is_plain_text(std::string_view bytes) {
  return is_utf8(bytes) && std::ranges::none_of(bytes, [](unsigned char c) {
           return c < ' ' && !std::string_view{"\t\n\r\x1B"}.contains(static_cast<char>(c));
         });
}

const char* kind_of_value(const Message& message, std::string_view value) {
  if (Document{}.parse_record(value)) return "json";
  if (is_avro_container(value)) return "avro";
  if (single_object_fingerprint(value) && !is_utf8(value)) return "single object";
  if (frame_of(message, Side::value)) return "registry";
  return is_plain_text(value) ? "text" : "bytes";
}

void guess_value_format(Messages sample, FormatGuesses& guesses) {
  std::map<std::string, size_t> votes;
  size_t values = 0;
  for (const auto& chunk : sample) {
    const Message& message = chunk->messages.front();
    if (!message.value) continue;
    ++values;
    ++votes[kind_of_value(message, *message.value)];
  }
  for (const char* format : {"json", "avro", "registry"}) {
    if (2 * votes[format] < values) continue;
    guesses.value = format;
    return;
  }
  if (votes["json"] + votes["text"] == values) {
    guesses.value = "text";
  } else if (2 * votes["single object"] >= values) {
    guesses.doubts.emplace_back(
        "The values are Avro in single-object encoding, which does not include the schema. They "
        "are kept as bytes; to decode them, run init with --schema and the .avsc file.");
  } else {
    guesses.doubts.emplace_back(
        "The values are binary, and name no schema, so they are kept as bytes. If they are Avro or "
        "Protobuf, run init with --schema and the schema's file.");
  }
}

void guess_key_format(Messages sample, FormatGuesses& guesses) {
  std::vector<const Message*> keyed;
  for (const auto& chunk : sample) {
    if (chunk->messages.front().key) keyed.push_back(&chunk->messages.front());
  }
  const auto all_are = [&](const auto& test) {
    return std::ranges::all_of(keyed,
                               [&](const Message* each) { return test(each->key.value_or("")); });
  };
  const auto all_have_size = [&](size_t size) {
    return all_are([size](std::string_view key) { return key.size() == size; });
  };
  if (keyed.empty()) return;
  if (all_are(is_plain_text)) {
    if (all_are([](std::string_view key) { return uuid_bytes(key).has_value(); }))
      guesses.key = "uuid";
    return;
  }
  const bool may_be_framed =
      guesses.value == "registry" && std::ranges::all_of(keyed, [](const Message* each) {
        return frame_of(*each, Side::key).has_value();
      });
  if (may_be_framed && all_have_size(sizeof(int64_t))) {
    guesses.doubts.emplace_back(
        "The keys could be 64-bit integers, or name schemas of the registry. Set key_format to "
        "int64 or registry.");
  } else if (may_be_framed) {
    guesses.key = "registry";
  } else if (all_have_size(sizeof(int32_t)) || all_have_size(sizeof(int64_t))) {
    guesses.key = all_have_size(sizeof(int32_t)) ? "int32" : "int64";
    guesses.doubts.push_back(
        fmt::format("The keys are taken for {}, by their size alone. If they are something else, "
                    "remove key_format.",
                    guesses.key));
  } else {
    guesses.doubts.emplace_back(
        "The keys are binary, and are kept as bytes. If they are Avro or Protobuf, set key_format "
        "and key_schema.");
  }
}

}  // namespace

FormatGuesses guess_formats(Messages sample, const std::string& schema_file) {
  FormatGuesses guesses;
  if (schema_file.empty()) {
    guess_value_format(sample, guesses);
  } else {
    guesses.value =
        schema_file.ends_with(".avsc") || schema_file.ends_with(".json") ? "avro" : "protobuf";
  }
  guess_key_format(sample, guesses);
  return guesses;
}

std::string guess_id_field(std::span<const std::string> json_values) {
  std::vector<std::string> names;
  std::map<std::string, std::set<std::string>> seen;
  Document document;
  for (const std::string& text : json_values) {
    document.clear();
    const NodeId object = document.parse(text).value_or(no_node);
    if (!document.is(object, Kind::object)) continue;
    for (const Member& field : document.members(object)) {
      const std::string name{field.name};
      if (name != "id" && !name.ends_with("_id") && !name.ends_with("Id")) continue;
      if (!seen.contains(name)) names.push_back(name);
      seen[name].emplace(document.verbatim(field.value).value_or(""));
    }
  }
  for (const std::string& name : names) {
    if (seen[name].size() == json_values.size()) return name;
  }
  return "";
}

}  // namespace penstock::cli
