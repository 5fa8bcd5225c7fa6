#include "decode/protobuf_known.h"

#include <algorithm>
#include <array>
#include <cstdlib>

#include "base/clock.h"

namespace penstock::protobuf {
namespace {

constexpr int64_t billion = 1'000'000'000;

constexpr auto wrappers = std::to_array<std::string_view>(
    {"DoubleValue", "FloatValue", "Int64Value", "UInt64Value", "Int32Value", "UInt32Value",
     "BoolValue", "StringValue", "BytesValue", "Struct", "Value", "ListValue", "FieldMask"});

constexpr auto scalars = std::to_array<std::string_view>(
    {"google.protobuf.Timestamp", "google.protobuf.Duration", "google.type.Date",
     "google.type.TimeOfDay", "confluent.type.Decimal"});

// With three, six or nine digits, as Protobuf's own JSON has it.
std::pair<int64_t, int> shortened(int64_t nanos) {
  if (nanos % 1'000'000 == 0) return {nanos / 1'000'000, 3};
  return nanos % 1000 == 0 ? std::pair{nanos / 1000, 6} : std::pair{nanos, 9};
}

class Fields {
 public:
  Fields(NodeId object, Document& document) : object_(object), document_(document) {}

  [[nodiscard]] std::optional<int64_t> number(std::string_view name) const {
    const NodeId node = document_.find(object_, name);
    return document_.is(node, Kind::number) ? parse_integer(document_.text(node)) : std::nullopt;
  }

  [[nodiscard]] bool is_within(std::string_view name, int64_t lowest, int64_t highest) const {
    return number(name) >= lowest && number(name) <= highest;
  }

  // Empty if the fields make none.
  [[nodiscard]] std::string text_of(std::string_view type) const {
    if (type == "google.type.Date") {
      if (!is_within("year", 1, 9999) || !is_within("month", 1, 12) || !is_within("day", 1, 31))
        return "";
      return fmt::format("{:04}-{:02}-{:02}", *number("year"), *number("month"), *number("day"));
    }
    if (!number("seconds") || !is_within("nanos", 1 - billion, billion - 1)) return "";
    const int64_t seconds = *number("seconds");
    const bool is_negative = *number("nanos") < 0;
    const auto [fraction, digits] = shortened(std::abs(*number("nanos")));
    if (type == "google.protobuf.Duration")
      return fmt::format("{}{}.{:0{}}s", is_negative && seconds == 0 ? "-" : "", seconds, fraction,
                         digits);
    if (is_negative) return "";
    if (type == "google.protobuf.Timestamp") {
      const std::string text = ValueBuilder::instant_text(seconds, fraction, digits);
      return text.empty() ? text : text + 'Z';
    }
    if (type != "google.type.TimeOfDay" || !number("hours") || !number("minutes")) return "";
    return fmt::format("{:02}:{:02}:{:02}.{:0{}}", *number("hours"), *number("minutes"), seconds,
                       fraction, digits);
  }

 private:
  NodeId object_;
  Document& document_;
};

}  // namespace

bool is_wrapper(std::string_view type) {
  constexpr std::string_view own = "google.protobuf.";
  return type.starts_with(own) && std::ranges::count(wrappers, type.substr(own.size())) > 0;
}

bool is_scalar(std::string_view type) { return std::ranges::count(scalars, type) > 0; }

NodeId scalar_value(std::string_view type, NodeId object, ValueBuilder& values) {
  Document& document = values.document();
  const Fields fields{object, document};
  if (type == "confluent.type.Decimal") {
    const NodeId bytes = document.find(object, "value");
    if (!document.is(bytes, Kind::bytes) || !fields.number("scale")) return object;
    return values.decimal(document.text(bytes), *fields.number("scale"));
  }
  const std::string text = fields.text_of(type);
  return text.empty() ? object : values.copied(Kind::string, text);
}

}  // namespace penstock::protobuf
