#include "parquet/evidence.h"

#include <algorithm>
#include <bit>

#include "base/text.h"
#include "parquet/numbers.h"
#include "parquet/times.h"
#include "parquet/values.h"

namespace penstock::parquet {
namespace {

using SchemaType = LogicalType::Id;

constexpr uint32_t bit(Type type) { return uint32_t{1} << std::to_underlying(type); }
constexpr uint32_t bit_if(bool holds, Type type) { return holds ? bit(type) : 0; }

// Only this spelling reads back as it was written.
bool is_canonical_uuid(std::string_view text) {
  constexpr std::string_view pattern = "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx";
  return std::ranges::equal(text, pattern, [](char c, char wanted) {
    return wanted == '-' ? c == '-' : is_digit(c) || (c >= 'a' && c <= 'f');
  });
}

uint32_t time_types(std::string_view text, SchemaType id) {
  const auto time = read_time(text);
  if (!time) return 0;
  if (time->shape == WrittenTime::Shape::date) return bit(Type::date);
  const bool is_local = time->shape == WrittenTime::Shape::local;
  // Several engines cannot open a file with nanoseconds, so plain text is not given that type.
  return bit_if(time->in_micros().has_value(), is_local ? Type::local_timestamp : Type::timestamp) |
         bit_if(id != SchemaType::plain && time->in_nanos(),
                is_local ? Type::local_timestamp_ns : Type::timestamp_ns);
}

}  // namespace

bool Evidence::allows(Type type) const { return (types_ & bit(type)) != 0; }

Evidence Evidence::of_conflict() {
  Evidence evidence;
  evidence.types_ = bit(Type::json);
  return evidence;
}

Evidence Evidence::with(Document& document, NodeId scalar) const {
  if (types_ == bit(Type::json)) return *this;
  const Kind kind = document.kind(scalar);
  // Most strings belong to a field that is known to be text.
  if (kind == Kind::string && std::countr_zero(types_) == std::to_underlying(Type::string) &&
      is_whole_text(document.text(scalar)))
    return *this;
  Evidence next = *this;
  const LogicalType type = document.type(scalar).is_plain() ? LogicalType{} : document.type(scalar);
  const uint32_t types = kind == Kind::number ? next.add_number(document.text(scalar), type)
                         : kind == Kind::string
                             ? types_of_text(document.text(scalar), type)
                             : bit(kind == Kind::bytes ? Type::bytes : Type::boolean);
  next.types_ &= types | bit(Type::json);
  return next;
}

uint32_t Evidence::add_number(std::string_view number, LogicalType type) {
  const SchemaType id = type.id;
  if (id >= SchemaType::bytes) return 0;
  // The usual number: a short integer, which every wider type holds.
  constexpr size_t digits_in_double = 15;
  if (id == SchemaType::plain && lacks_precision_ &&
      number.size() <= std::min<size_t>(whole_digits_, digits_in_double) &&
      std::ranges::all_of(number, is_digit))
    return bit(Type::int64) | bit(Type::float64) | bit(Type::decimal);
  uint32_t types = 0;
  if (id <= SchemaType::int64 && allows(Type::int64)) {
    const auto integer = parse_integer(number);
    types |=
        bit_if(integer.has_value(), Type::int64) |
        bit_if(integer && id == SchemaType::int32 && std::in_range<int32_t>(*integer), Type::int32);
  }
  if (id == SchemaType::float32 || id == SchemaType::float64) {
    types |= bit_if(id == SchemaType::float32 && nearest<float>(number), Type::float32) |
             bit_if(nearest<double>(number).has_value(), Type::float64);
  } else if (id <= SchemaType::int64) {
    types |= bit_if(allows(Type::float64) && to_double(number), Type::float64);
  }
  if (!allows(Type::decimal)) return types;

  constexpr int64_t digits_of_uint64 = 20;
  const bool has_precision =
      id == SchemaType::decimal && type.precision > 0 && type.precision <= most_decimal_digits;
  const int64_t declared_whole = has_precision              ? type.precision - type.scale
                                 : id == SchemaType::uint64 ? digits_of_uint64
                                                            : 0;
  const Digits digits = digits_of(number);
  const int64_t whole = std::max({int64_t{whole_digits_}, digits.whole, declared_whole});
  const int64_t scale = std::max(
      {int64_t{scale_}, digits.fraction, int64_t{id == SchemaType::decimal ? type.scale : 0}});
  if (whole + scale > most_decimal_digits) return types;
  whole_digits_ = static_cast<uint8_t>(whole);
  scale_ = static_cast<uint8_t>(scale);
  lacks_precision_ |= !has_precision && id != SchemaType::uint64;
  return types | bit(Type::decimal);
}

uint32_t Evidence::types_of_text(std::string_view text, LogicalType type) const {
  constexpr uint32_t of_any_text = bit(Type::string) | bit(Type::bytes);
  if (!is_whole_text(text)) return 0;
  switch (type.id) {
    case SchemaType::float32:
    case SchemaType::float64:
      if (text != "NaN" && text != "Infinity" && text != "-Infinity") return of_any_text;
      return bit_if(type.id == SchemaType::float32, Type::float32) | bit(Type::float64);
    case SchemaType::uuid:
      return of_any_text | bit_if(is_canonical_uuid(text), Type::uuid);
    case SchemaType::time:
      return of_any_text | bit_if(read_time_of_day(text).has_value(), Type::time);
    default:
      return of_any_text | time_types(text, type.id);
  }
}

Column Evidence::column() const {
  const auto type = static_cast<Type>(std::countr_zero(types_));
  if (type != Type::decimal) return {.type = type};
  return {.type = type,
          .precision = static_cast<uint8_t>(lacks_precision_ ? most_decimal_digits
                                                             : std::max(whole_digits_ + scale_, 1)),
          .scale = scale_};
}

}  // namespace penstock::parquet
