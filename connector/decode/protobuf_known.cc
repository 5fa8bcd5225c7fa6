#include "decode/protobuf_known.h"

#include <algorithm>
#include <array>

#include "base/clock.h"
#include "record/typed_values.h"

namespace penstock::protobuf {
namespace {

constexpr int64_t billion = 1'000'000'000;

constexpr auto wrappers = std::to_array<std::string_view>(
    {"DoubleValue", "FloatValue", "Int64Value", "UInt64Value", "Int32Value", "UInt32Value",
     "BoolValue", "StringValue", "BytesValue", "Struct", "Value", "ListValue", "FieldMask"});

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

  // `no_node` if the fields are not valid for the type.
  [[nodiscard]] NodeId to_time(LogicalType::Id type) const {
    if (type == LogicalType::Id::date) {
      if (!is_within("year", 1, 9999) || !is_within("month", 1, 12) || !is_within("day", 1, 31))
        return no_node;
      return make_date(document_, *number("year"), *number("month"), *number("day"));
    }
    if (!number("seconds") || !is_within("nanos", 1 - billion, billion - 1)) return no_node;
    const int64_t seconds = *number("seconds");
    const int64_t nanos = *number("nanos");
    if (type == LogicalType::Id::duration) return make_duration(document_, seconds, nanos);
    if (nanos < 0) return no_node;
    if (type == LogicalType::Id::timestamp) return make_timestamp(document_, seconds, nanos);
    if (!number("hours") || !number("minutes")) return no_node;
    return make_time(document_, *number("hours"), *number("minutes"), seconds, nanos);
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

NodeId scalar_value(const SchemaType& type, NodeId object, ValueBuilder& values) {
  Document& document = values.document();
  const Fields fields{object, document};
  if (type.encoding == TypeEncoding::scaled_record) {
    const NodeId bytes = document.find(object, "value");
    if (!document.is(bytes, Kind::bytes) || !fields.number("scale")) return object;
    return values.decimal(type.type, document.text(bytes), *fields.number("scale"));
  }
  const NodeId time = fields.to_time(type.type.id);
  return time == no_node ? object : time;
}

}  // namespace penstock::protobuf
