#include "parquet/values.h"

#include <bit>
#include <charconv>
#include <cstring>

#include "base/text.h"
#include "config/scalars.h"
#include "parquet/numbers.h"
#include "parquet/times.h"
#include "record/number.h"
#include "record/typed_values.h"

namespace penstock::parquet {
namespace {

static_assert(std::endian::native == std::endian::little, "numbers are copied as they are");

constexpr int most_digits_in_int32 = 9;
constexpr int most_digits_in_int64 = 18;

bool is_time_type(Type type) { return type >= Type::date && type <= Type::local_timestamp_ns; }

}  // namespace

Physical physical_type(const Column& column) {
  switch (column.type) {
    case Type::boolean:
      return Physical::boolean;
    case Type::null:
    case Type::int32:
    case Type::date:
      return Physical::int32;
    case Type::float32:
      return Physical::float32;
    case Type::float64:
      return Physical::float64;
    case Type::decimal:
      return column.precision <= most_digits_in_int32   ? Physical::int32
             : column.precision <= most_digits_in_int64 ? Physical::int64
                                                        : Physical::fixed_bytes;
    case Type::uuid:
      return Physical::fixed_bytes;
    case Type::bytes:
      return column.length > 0 ? Physical::fixed_bytes : Physical::byte_array;
    case Type::string:
    case Type::json:
      return Physical::byte_array;
    default:
      return Physical::int64;
  }
}

size_t physical_width(const Column& column) {
  constexpr auto widths = std::to_array<size_t>({1, 4, 8, 0, 4, 8, 0, 16});
  if (column.length > 0) return column.length;
  return widths.at(std::to_underlying(physical_type(column)));
}

std::string describe_value(Document& document, NodeId node) {
  if (node == no_node || document.is_container(node) || document.is(node, Kind::bytes))
    return describe(document, node);
  const char* quote = document.is(node, Kind::string) ? "\"" : "";
  return quote + printable(document.text(node), 100) + quote;
}

template <class Number>
ValueConverter::Bytes ValueConverter::store(std::optional<Number> number) {
  if (!number) return std::nullopt;
  std::memcpy(fixed_.data(), &*number, sizeof(Number));
  return std::string_view{fixed_.data(), sizeof(Number)};
}

std::optional<std::string_view> ValueConverter::convert(const Column& column, Document& document,
                                                        NodeId node) {
  if (column.type == Type::json) {
    if (const auto verbatim = document.verbatim(node)) return verbatim;
    json_.clear();
    return document.write(node, json_) ? Bytes{json_} : std::nullopt;
  }
  if (document.is_container(node)) return std::nullopt;
  const Kind kind = document.kind(node);
  const std::string_view text = document.text(node);
  if (column.type == Type::string)
    return (kind == Kind::bytes ? is_utf8(text) : is_whole_text(text)) ? Bytes{text} : std::nullopt;
  if (kind == Kind::boolean)
    return column.type == Type::boolean ? store(std::optional{text == "true"}) : std::nullopt;
  if (kind != Kind::number) return from_text(column, text);
  // The usual number.
  if (int64_t whole = 0;
      column.type == Type::int64 &&
      std::from_chars(text.begin(), text.end(), whole) == std::from_chars_result{text.end(), {}})
    return store(std::optional{whole});
  const LogicalType::Id id = document.type(node).id;
  if (column.type == Type::float32 && id == LogicalType::Id::float32)
    return store(nearest<float>(text));
  if (column.type == Type::float64 &&
      (id == LogicalType::Id::float32 || id == LogicalType::Id::float64))
    return store(nearest<double>(text));
  if (!is_time_type(column.type)) return from_number(column, text);
  // A schema's time that is a number lies outside the calendar, and may be in any unit.
  return id < LogicalType::Id::date ? from_milliseconds(column, text) : std::nullopt;
}

ValueConverter::Bytes ValueConverter::from_number(const Column& column, std::string_view number) {
  switch (column.type) {
    case Type::int32: {
      const auto value = exact_integer(number);
      if (!value || !std::in_range<int32_t>(*value)) return std::nullopt;
      return store(std::optional{static_cast<int32_t>(*value)});
    }
    case Type::int64:
      return store(exact_integer(number));
    case Type::float32:
      return store(to_float(number));
    case Type::float64:
      return store(to_double(number));
    case Type::decimal:
      return to_decimal(column, number);
    default:
      return std::nullopt;
  }
}

ValueConverter::Bytes ValueConverter::from_text(const Column& column, std::string_view text) {
  if (column.type == Type::bytes)
    return column.length == 0 || text.size() == column.length ? Bytes{text} : std::nullopt;
  if (column.type == Type::uuid) return store(uuid_bytes(text));
  if (column.type == Type::time) return store(read_time_of_day(text));
  if (!is_time_type(column.type)) {
    const bool is_bare =
        !text.empty() && (is_digit(text.front()) || text.front() == '-') && is_digit(text.back());
    if (is_bare && config::is_json_number(text)) return from_number(column, text);
    if (column.type == Type::float32) return store(non_finite<float>(text));
    return column.type == Type::float64 ? store(non_finite<double>(text)) : std::nullopt;
  }
  const auto time = read_time(text);
  const bool keeps_zone = column.type == Type::timestamp || column.type == Type::timestamp_ns;
  if (!time || (time->shape == WrittenTime::Shape::zoned && !keeps_zone)) return std::nullopt;
  if (column.type == Type::date) return store(time->in_days());
  return store(column.type >= Type::timestamp_ns ? time->in_nanos() : time->in_micros());
}

ValueConverter::Bytes ValueConverter::from_milliseconds(const Column& column,
                                                        std::string_view number) {
  // From 1973 to 5138. Any other number is more likely to count seconds or microseconds.
  constexpr int64_t first = 100'000'000'000;
  const int64_t millis = exact_integer(number).value_or(-1);
  if (column.type == Type::time || (millis != 0 && (millis < first || millis >= first * 1000)))
    return std::nullopt;
  const WrittenTime time{.micros = millis * 1000};
  if (column.type == Type::date) return store(time.in_days());
  return store(column.type >= Type::timestamp_ns ? time.in_nanos() : time.in_micros());
}

ValueConverter::Bytes ValueConverter::to_decimal(const Column& column, std::string_view number) {
  const Bytes wide = store(to_unscaled(number, column.precision, column.scale));
  if (!wide) return std::nullopt;
  if (column.precision > most_digits_in_int64) std::ranges::reverse(fixed_);
  return wide->substr(0, physical_width(column));
}

}  // namespace penstock::parquet
