// libFuzzer's entry to all that Penstock parses itself. PENSTOCK_FUZZ names the target.

#include <cstdlib>
#include <map>

#include "base/text.h"
#include "base/zoned_time.h"
#include "config/scalars.h"
#include "decode/decoder.h"
#include "record/differences.h"
#include "record/number.h"
#include "record/path.h"
#include "topic/avro_encoder.h"

namespace penstock {
namespace {

void require(bool holds) {
  if (!holds) std::abort();
}

// An input of several parts has this between them.
std::string_view take_part(std::string_view& input) {
  constexpr std::string_view separator = "\n--\n";
  const std::string_view part = input.substr(0, input.find(separator));
  input.remove_prefix(std::min(input.size(), part.size() + separator.size()));
  return part;
}

// So that the writer cannot just copy its text.
void touch_all(Document& document, NodeId node) {
  if (document.is(node, Kind::number)) std::ignore = exact_integer(document.text(node));
  if (document.is(node, Kind::string)) std::ignore = document.text(node);
  for (size_t i = 0; document.is_container(node) && i < document.members(node).size(); ++i) {
    const NodeId value = document.members(node)[i].value;
    touch_all(document, value);
    document.replace(node, i, value);
  }
}

// Small inputs get pages too, of a size that the input chooses.
Document paged_for(std::string_view input) { return Document{input.size() % 16}; }

void require_equal(std::string_view one, std::string_view other) {
  Document document;
  std::vector<std::string> differences;
  add_differences(document, document.parse(one).value(), document.parse(other).value(), "",
                  differences);
  require(differences.empty());
}

// Each name, where it is found, and each scalar. It edits nothing, so pages stay pages.
void list_all(Document& document, NodeId node, std::string& out) {
  out += describe(document, node);
  if (!document.is_container(node)) {
    out += document.text(node);
    return;
  }
  for (const Member member : document.members(node)) {
    if (document.is(node, Kind::object))
      out += fmt::format("{}{}", member.name, document.position(node, member.name).value());
    list_all(document, member.value, out);
  }
}

// What is seen of a value and its copy, before and after an edit of everything.
std::string exercise(Document& document, NodeId node) {
  std::string seen;
  require(document.write(node, seen).has_value());
  const NodeId copy = document.clone(node, GiB).value();
  list_all(document, node, seen);
  for (const NodeId each : {node, copy}) {
    touch_all(document, each);
    require(document.write(each, seen).has_value());
  }
  return seen;
}

void fuzz_json(std::string_view input) {
  Document document;
  Document paged = paged_for(input);
  const auto node = document.parse(input);
  const auto same = paged.parse_record(input);
  if (!node) return require(!same && same.error() == node.error());
  require(exercise(paged, same.value()) == exercise(document, *node));
  std::string text;
  require(document.write(*node, text).has_value() && is_utf8(text) && !text.contains('\n'));
  require_equal(input, text);
}

void fuzz_path(std::string_view input) {
  const auto path = Path::parse(take_part(input));
  const auto other = Path::parse(take_part(input));
  Document document = paged_for(input);
  const Partition partition{"t"};
  const Message message{.partition = &partition};
  Record record{.message = &message, .value = document.parse_record(input).value_or(no_node)};
  if (!path || !is_writable(path->field())) return;
  const NodeId node = document.make(Kind::object);
  if (path->set(document, record, node)) require(path->get(document, record) == node);
  if (other && is_writable(other->field())) std::ignore = path->move_to(*other, document, record);
  path->remove(document, record);
  std::string text;
  if (document.write(record.as_object(document), text)) require(!text.empty());
}

void fuzz_template(std::string_view input) {
  const auto pieces = config::split_template(input);
  if (!pieces) return;
  std::string joined;
  for (size_t i = 0; i < pieces->size(); ++i)
    joined += i % 2 == 0 ? std::string{(*pieces)[i]} : fmt::format("{{{{{}}}}}", (*pieces)[i]);
  require(joined == input && pieces->size() % 2 == 1);
}

void fuzz_time(std::string_view input) {
  const std::string_view text = take_part(input);
  const std::string_view pattern = take_part(input);
  std::ignore = parse_duration(text);
  std::ignore = parse_size(text);
  const auto is_usual = [](UnixMicros time) {
    return time >= parse_time("0001-01-01") && time <= parse_time("9999-12-31");
  };
  if (const auto time = parse_time(text); time && is_usual(*time))
    require(parse_time(format_time(*time)) == time);
  if (const auto time = parse_in_zone(text, pattern, input); time && is_usual(*time))
    require(format_in_zone(*time, pattern, input).has_value());
}

// A schema, a message in the registry's framing, and perhaps the header with the schema's id.
void fuzz_framed(std::string_view type, std::string_view input) {
  static std::vector<SchemaText> texts{{"fuzz"}};
  static CompiledSchema schema = fail("none yet");
  if (const std::string_view text = take_part(input); text != texts.front().text) {
    texts.front().text = text;
    schema = compile_schema(type, texts);
  }
  if (!schema) return;
  const std::string_view value = take_part(input);
  const std::array headers{Header{input.empty() ? "other" : "__value_schema_id", input}};
  const auto json_in = [&](Document document) -> std::string {
    const auto record =
        decode({.value = value, .headers = headers}, {Format::registry}, {schema->get()}, document);
    std::string text;
    if (!record || !document.write(record->value, text)) return "";
    touch_all(document, record->value);
    return text;
  };
  const std::string text = json_in({});
  if (!text.empty()) require_equal(text, json_in(Document{value.size() % 2}));
}

// A schema file, and a value with no framing.
void fuzz_schema_file(Format format, const char* name, std::string_view input) {
  const SchemaText file{name, std::string{take_part(input)}};
  const auto import = [&](const std::string& /*name*/) { return std::optional{file.text}; };
  const CompiledSchema schema =
      format == Format::avro ? compile_avro_files(std::span{&file, file.text.empty() ? 0U : 1U})
                             : compile_protobuf_file(file, "", import);
  if (!schema) return;
  Document document = paged_for(input);
  const auto record = decode({.value = input}, {format}, {schema->get()}, document);
  std::string text;
  if (record && document.write(record->value, text)) touch_all(document, record->value);
}

// A schema, and JSON to write by it. What is written must be readable.
void fuzz_avro_writer(std::string_view input) {
  const std::array texts{SchemaText{"fuzz", std::string{take_part(input)}}};
  const auto types = avro::read_types(texts);
  Document document;
  std::string bytes;
  uint64_t ignored = 0;
  if (!types || !topic::append_avro(*types, {Cell::Kind::json, input}, document,
                                    input.size() % 2 == 0 ? &ignored : nullptr, bytes))
    return;
  const auto read = compile_avro(texts).value()->decode({bytes}, document);
  // A default or a schema may break rules that only the reader knows, such as a decimal's size.
  require(read ||
          (!read.error().message.contains("goes on for") &&
           !read.error().message.contains("has no entry")) ||
          texts.front().text.contains("big-decimal") ||
          texts.front().text.contains("VariableScale"));
}

const std::map<std::string, void (*)(std::string_view)> targets{
    {"json", fuzz_json},
    {"path", fuzz_path},
    {"template", fuzz_template},
    {"time", fuzz_time},
    {"avro", [](std::string_view input) { fuzz_framed("AVRO", input); }},
    {"avro_file", [](std::string_view input) { fuzz_schema_file(Format::avro, "f.avsc", input); }},
    {"avro_writer", fuzz_avro_writer},
    {"proto_file",
     [](std::string_view input) { fuzz_schema_file(Format::protobuf, "f.proto", input); }},
    {"descriptor_set",
     [](std::string_view input) { fuzz_schema_file(Format::protobuf, "f.pb", input); }},
    {"protobuf", [](std::string_view input) { fuzz_framed("PROTOBUF", input); }}};

}  // namespace
}  // namespace penstock

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  static const auto target = penstock::targets.at(std::getenv("PENSTOCK_FUZZ"));
  target({data, size});
  return 0;
}
