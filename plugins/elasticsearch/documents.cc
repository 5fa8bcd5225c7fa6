#include "elasticsearch/documents.h"

#include "base/text.h"
#include "record/number.h"

namespace penstock::elasticsearch {
namespace {

RecordResult<> write_json(const Document& document, NodeId node, std::string& out) {
  if (const auto written = document.write(node, out); !written)
    return refuse("record_too_large", "cannot be written: " + written.error());
  return {};
}

}  // namespace

RecordResult<> escape_for_index(std::string_view text, std::string& name) {
  if (name.empty() && text.starts_with('.'))
    return refuse("invalid_index", "starts with a dot, as only the server's own indexes do");
  name += text;
  return {};
}

RecordResult<> check_index(std::string_view name) {
  constexpr size_t longest = 255;
  const auto is_illegal = [](unsigned char c) {
    return c <= ' ' || (c >= 'A' && c <= 'Z') ||
           std::string_view{R"(\/*?"<>|,#:)"}.contains(static_cast<char>(c));
  };
  if (!name.empty() && name.size() <= longest && is_utf8(name) && name != "." && name != ".." &&
      name.find_first_of("-_+") != 0 && std::ranges::none_of(name, is_illegal))
    return {};
  return refuse(
      "invalid_index",
      fmt::format(
          R"("{}" cannot be an index; its name has up to {} bytes in lower case, does not start with - _ or +, and has no space and none of \ / * ? " < > | , # :)",
          printable(name, 300), longest));
}

RecordResult<Cell::Kind> encode_id(Document& document, const Record& /*record*/, NodeId node,
                                   std::string& out) {
  constexpr size_t longest = 512;
  if (node == no_node || document.is(node, Kind::null))
    return refuse("missing_value", fmt::format(R"(is {} for this record, but "id" needs a value)",
                                               describe(document, node)));
  if (!document.is_container(node)) {
    out = document.text(node);
  } else if (auto written = write_json(document, node, out); !written) {
    return std::unexpected(std::move(written.error()));
  }
  if (!is_utf8(out))
    return refuse("invalid_id",
                  R"(is not text, which "id" needs; set source.key_format, or encode the bytes)");
  if (out.empty() || out.size() > longest)
    return refuse("invalid_id", fmt::format(R"(has {}, but "id" takes 1 to {})",
                                            count_of(out.size(), "byte"), longest));
  return Cell::Kind::text;
}

RecordResult<Cell::Kind> encode_version(Document& document, const Record& /*record*/, NodeId node,
                                        std::string& out) {
  std::optional<int64_t> version;
  if (document.is(node, Kind::number)) {
    version = exact_integer(document.text(node));
  } else if (const auto time =
                 document.is(node, Kind::string) ? parse_time(document.text(node)) : std::nullopt) {
    version = time->time_since_epoch().count();
  }
  if (!version || *version < 0) {
    return refuse(
        "invalid_version",
        fmt::format(
            R"(is {} that "version" cannot take; it needs a whole number from 0 up, or a time such as 2026-03-15T08:00:00Z)",
            describe(document, node)));
  }
  out = fmt::to_string(*version);
  return Cell::Kind::json;
}

RecordResult<Cell::Kind> encode_document(Document& document, const Record& /*record*/, NodeId node,
                                         std::string& out) {
  if (!document.is(node, Kind::object)) {
    return refuse("not_an_object", fmt::format("is {}, but a document must be an object; make one, "
                                               "as in body: \"{{message = value}}\"",
                                               describe(document, node)));
  }
  if (auto written = write_json(document, node, out); !written)
    return std::unexpected(std::move(written.error()));
  return Cell::Kind::json;
}

RecordResult<Cell::Kind> encode_event(Document& document, const Record& record, NodeId node,
                                      std::string& out) {
  auto kind = encode_document(document, record, node, out);
  if (!kind || document.find(node, "@timestamp") != no_node) return kind;
  const int64_t millis = record.message->timestamp;
  constexpr int64_t end_of_year_9999 = 253'402'300'800'000;
  if (millis < 0 || millis >= end_of_year_9999)
    return refuse(
        "invalid_timestamp",
        "has no @timestamp, and the record has no timestamp to take its place; set one in a step");
  const bool is_empty = trim(std::string_view{out}.substr(1)) == "}";
  out.insert(1, fmt::format(R"("@timestamp":"{}"{})", format_time(UnixMillis{Duration{millis}}),
                            is_empty ? "" : ","));
  return kind;
}

}  // namespace penstock::elasticsearch
