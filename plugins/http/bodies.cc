#include "http/bodies.h"

#include <array>
#include <numeric>

#include "base/text.h"
#include "http_client/http_client.h"

namespace penstock::http {
namespace {

// The text before and after `{{ records }}`. JSON has `}}` of its own, so this is no usual
// template.
std::optional<std::pair<std::string, std::string>> cut_envelope(const std::string& text) {
  const size_t start = text.find("{{");
  const size_t end = text.find("}}", start);
  if (end == std::string::npos || trim(text.substr(start + 2, end - start - 2)) != "records")
    return std::nullopt;
  return std::pair{text.substr(0, start), text.substr(end + 2)};
}

std::unexpected<RecordError> not_for_format(const char* type, const Document& document, NodeId node,
                                            const char* needs) {
  return refuse(type, fmt::format(R"(is {}, but {}; choose one with "body")",
                                  describe(document, node), needs));
}

RecordResult<> add_form_field(Document& document, std::string_view name, NodeId node,
                              std::string& out) {
  if (node == no_node || document.is(node, Kind::null)) return {};
  std::string json;
  if (const auto written = document.is_container(node) ? document.write(node, json) : Result<>{};
      !written)
    return refuse("record_too_large", "cannot be written: " + written.error());
  if (!out.empty()) out += '&';
  append_percent_encoded(out, name);
  append_percent_encoded(out += '=', json.empty() ? document.text(node) : json);
  if (out.size() <= max_value_size) return {};
  return refuse("record_too_large",
                "would make a form of more than " + format_size(max_value_size));
}

RecordResult<Cell::Kind> encode_form(Document& document, const Record& record, NodeId node,
                                     std::string& out) {
  if (node == no_node && record.is_tombstone()) return Cell::Kind::text;
  if (!document.is(node, Kind::object))
    return not_for_format("not_an_object", document, node, "format: form needs an object");
  for (size_t i = 0; i < document.members(node).size(); ++i) {
    if (!document.counts(node, i)) continue;
    const Member field = document.members(node)[i];
    const bool is_array = document.is(field.value, Kind::array);
    for (size_t k = 0; k < (is_array ? document.members(field.value).size() : 1); ++k) {
      const NodeId value = is_array ? document.members(field.value)[k].value : field.value;
      if (auto added = add_form_field(document, field.name, value, out); !added)
        return std::unexpected(std::move(added.error()));
    }
  }
  return Cell::Kind::text;
}

RecordResult<Cell::Kind> encode_raw(Document& document, const Record& record, NodeId node,
                                    std::string& out) {
  if (node == no_node && record.is_tombstone()) return Cell::Kind::text;
  if (!document.is(node, Kind::string) && !document.is(node, Kind::bytes))
    return not_for_format("not_text", document, node, "format: raw needs a string or bytes");
  out = document.text(node);
  return document.is(node, Kind::string) ? Cell::Kind::text : Cell::Kind::bytes;
}

}  // namespace

Result<> check_envelope(const config::Value& envelope) {
  const auto parts = cut_envelope(envelope.text);
  if (!parts)
    return fail(
        R"("envelope" needs {{{{ records }}}}, as in '{{"batch": {{{{ records }}}}}}', and takes no other record data)");
  // An empty array would also pass inside a string, and this one does not.
  const std::string sample = parts->first + R"([""])" + parts->second;
  if (const auto parsed = Document{}.parse(sample); !parsed)
    return fail(
        R"("envelope" must be JSON, with {{{{ records }}}} once and without quotes around it: {})",
        parsed.error());
  return {};
}

BodyLayout::BodyLayout(BodyFormat format, const config::Value& envelope) : format_(format) {
  if (const auto parts = cut_envelope(envelope.text)) std::tie(before_, after_) = *parts;
}

const char* BodyLayout::content_type() const {
  constexpr std::array types{"application/json",
                             "application/x-ndjson",
                             "application/json",
                             "text/plain; charset=utf-8",
                             "application/x-www-form-urlencoded",
                             "application/octet-stream"};
  return types.at(std::to_underlying(format_));
}

bool BodyLayout::has_one_record() const {
  return format_ == BodyFormat::json || format_ == BodyFormat::form || format_ == BodyFormat::raw;
}

Slot BodyLayout::slot(const config::Value& body) const {
  if (format_ == BodyFormat::form || format_ == BodyFormat::raw) {
    return {.form = Slot::Form::encoded,
            .source = body,
            .encode = format_ == BodyFormat::form ? encode_form : encode_raw};
  }
  return {format_ == BodyFormat::lines ? Slot::Form::line : Slot::Form::json, body};
}

void BodyLayout::write(Batch batch, std::string& body) const {
  const bool is_array = format_ == BodyFormat::json_array;
  body.clear();
  // A buffer that grew step by step would leave each lane with up to twice the memory it needs.
  body.reserve(std::transform_reduce(
      batch.begin(), batch.end(), before_.size() + batch.size() + 1 + after_.size(), std::plus{},
      [](const Item* item) { return item->cells.back().text().size(); }));
  if (is_array) body.append(before_) += '[';
  for (const Item* item : batch) {
    body += item->cells.back().text();
    if (!has_one_record()) body += is_array ? ',' : '\n';
  }
  if (!is_array) return;
  body.back() = ']';
  body += after_;
}

}  // namespace penstock::http
