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

void fuzz_json(std::string_view input) {
  Document document;
  const auto node = document.parse(input);
  if (!node) return;
  touch_all(document, *node);
  std::string text;
  require(document.write(*node, text).has_value() && is_utf8(text) && !text.contains('\n'));
  std::vector<std::string> differences;
  add_differences(document, document.parse(input).value(), document.parse(text).value(), "",
                  differences);
  require(differences.empty());
}

void fuzz_path(std::string_view input) {
  const auto path = Path::parse(take_part(input));
  const auto other = Path::parse(take_part(input));
  Document document;
  const Partition partition{"t"};
  const Message message{.partition = &partition};
  Record record{.message = &message, .value = document.parse(input).value_or(no_node)};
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

// A schema, and a message in the registry's framing.
void fuzz_framed(std::string_view type, std::string_view input) {
  static std::vector<SchemaText> texts{{"fuzz"}};
  static CompiledSchema schema = fail("none yet");
  if (const std::string_view text = take_part(input); text != texts.front().text) {
    texts.front().text = text;
    schema = compile_schema(type, texts);
  }
  if (!schema) return;
  Document document;
  const auto record = decode({.value = input}, {Format::registry}, {schema->get()}, document);
  std::string text;
  if (record && document.write(record->value, text)) require(document.parse(text).has_value());
}

const std::map<std::string, void (*)(std::string_view)> targets{
    {"json", fuzz_json},
    {"path", fuzz_path},
    {"template", fuzz_template},
    {"time", fuzz_time},
    {"avro", [](std::string_view input) { fuzz_framed("AVRO", input); }},
    {"protobuf", [](std::string_view input) { fuzz_framed("PROTOBUF", input); }}};

}  // namespace
}  // namespace penstock

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  static const auto target = penstock::targets.at(std::getenv("PENSTOCK_FUZZ"));
  target({data, size});
  return 0;
}
