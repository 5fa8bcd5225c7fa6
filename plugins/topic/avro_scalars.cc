#include "topic/avro_scalars.h"

#include <bit>
#include <charconv>

#include "base/decimal.h"
#include "config/scalars.h"
#include "parquet/numbers.h"
#include "parquet/thrift.h"
#include "parquet/times.h"
#include "parquet/values.h"
#include "record/number.h"
#include "record/typed_values.h"

namespace penstock::topic {
namespace {

using avro::Form;
using TypeId = LogicalType::Id;

struct Scalar {
  Kind kind;
  std::string_view text;
  LogicalType type;
  Fit fit;

  // The spelling of its number, if it may count as one.
  [[nodiscard]] std::optional<std::string_view> number() const {
    const bool is_quoted = kind == Kind::string && fit == Fit::loose && !text.empty() &&
                           trim(text) == text && config::is_json_number(text);
    return kind == Kind::number || is_quoted ? std::optional{text} : std::nullopt;
  }
  [[nodiscard]] bool is_float() const {
    return type.id == TypeId::float32 || type.id == TypeId::float64 ||
           text.find_first_of(".eE") != std::string_view::npos;
  }
};

template <class Number>
void append_raw(std::string& out, Number number) {
  const auto bytes = std::bit_cast<std::array<char, sizeof number>>(number);
  out.append(bytes.begin(), bytes.end());
}

// In the units of the type.
std::optional<int64_t> count_of_time(LogicalType type, std::string_view text) {
  if (type.id == TypeId::duration) {
    constexpr std::string_view unit = " microseconds";
    if (!text.ends_with(unit)) return std::nullopt;
    const std::string micros{text.substr(0, text.size() - unit.size())};
    const std::string count = type.scale == 9 ? micros + "e3" : micros;
    return config::is_json_number(count) ? exact_integer(count) : std::nullopt;
  }
  std::optional<parquet::WrittenTime> time;
  if (type.id != TypeId::time) {
    time = parquet::read_time(text);
  } else if (const auto micros = parquet::read_time_of_day(text)) {
    time = {.micros = *micros};
  }
  if (!time || (time->shape == parquet::WrittenTime::Shape::zoned && type.id != TypeId::timestamp))
    return std::nullopt;
  if (type.id == TypeId::date) return time->in_days();
  if (type.scale == 9) return time->in_nanos();
  const auto micros = time->in_micros();
  if (!micros || type.scale == 6) return micros;
  return *micros % 1000 == 0 ? std::optional{*micros / 1000} : std::nullopt;
}

bool append_integer(const avro::Type& type, const Scalar& value, std::string& out) {
  std::optional<int64_t> integer;
  if (type.encoding && value.kind == Kind::string) {
    integer = count_of_time(type.logical, value.text);
  } else if (const auto number = value.number();
             number && (value.fit != Fit::exact || !value.is_float())) {
    // A schema's time that is a number is in that schema's units.
    if (value.type.id < TypeId::date || !type.encoding || value.type == type.logical)
      integer = exact_integer(*number);
  }
  if (!integer || (type.form == Form::int32 && !std::in_range<int32_t>(*integer))) return false;
  if (type.logical.id == TypeId::time && value.type != type.logical) {
    const int64_t day = type.logical.scale == 3   ? 86'400'000
                        : type.logical.scale == 6 ? 86'400'000'000
                                                  : 86'400'000'000'000;
    if (*integer < 0 || *integer >= day) return false;
  }
  append_avro_long(out, *integer);
  return true;
}

template <class Float>
bool append_float(const Scalar& value, std::string& out) {
  constexpr bool is_double = sizeof(Float) == sizeof(double);
  std::optional<Float> result;
  if (const auto number = value.number(); !number) {
    if (value.kind == Kind::string && (value.fit != Fit::exact || !value.type.is_plain()))
      result = parquet::non_finite<Float>(value.text);
  } else if (value.fit == Fit::exact &&
             (!value.is_float() || is_double == (value.type.id == TypeId::float32))) {
    return false;
  } else if (value.fit == Fit::literal || value.type.id == TypeId::float32) {
    result = parquet::nearest<Float>(*number);
  } else if constexpr (is_double) {
    result = parquet::to_double(*number);
  } else {
    result = parquet::to_float(*number);
  }
  if (result) append_raw(out, *result);
  return result.has_value();
}

// The number times 10 to the `scale`, if that is a whole number of at most `precision` digits.
std::optional<std::string> unscaled_bytes(std::string_view number, int64_t scale, int precision) {
  constexpr int most_digits = 2400;
  const Significand digits = significand_of(number);
  if (digits.count == 0) return to_twos_complement("0");
  const int64_t zeros = digits.power + scale;
  if (zeros < 0 || digits.count + zeros > (precision > 0 ? precision : most_digits))
    return std::nullopt;
  std::string integer = fmt::format("{}{}", number.starts_with('-') ? "-" : "", digits.text);
  std::erase(integer, '.');
  return to_twos_complement(integer.append(static_cast<size_t>(zeros), '0'));
}

// Keeps the zeros at its end.
int64_t scale_of(std::string_view number) {
  constexpr int64_t most_places = 2400;
  const size_t point = number.find('.');
  const bool is_plain =
      point != std::string_view::npos && number.find_first_of("eE") == std::string_view::npos;
  return std::min(is_plain ? static_cast<int64_t>(number.size() - point - 1)
                           : parquet::digits_of(number).fraction,
                  most_places);
}

std::optional<std::string> decimal_bytes(const avro::Type& type, std::string_view number) {
  const bool has_own_scale = type.encoding == TypeEncoding::scaled_bytes;
  const int64_t scale = has_own_scale ? scale_of(number) : type.scale;
  auto bytes = unscaled_bytes(number, scale, type.logical.precision);
  if (!bytes) return bytes;
  if (has_own_scale) {
    std::string both;
    append_avro_bytes(both, *bytes);
    append_avro_long(both, scale);
    return both;
  }
  if (type.form == Form::fixed && bytes->size() < type.size)
    bytes->insert(0, type.size - bytes->size(), (bytes->front() & 0x80) != 0 ? '\xFF' : '\0');
  return bytes;
}

// From "P1M2DT3.004S", as it is decoded.
std::optional<std::string> interval_bytes(std::string_view text) {
  std::array<uint64_t, 4> parts{};
  constexpr auto before = std::to_array<std::string_view>({"P", "M", "DT", "."});
  for (size_t i = 0; i < parts.size(); ++i) {
    uint32_t part = 0;
    if (!text.starts_with(before.at(i))) return std::nullopt;
    text.remove_prefix(before.at(i).size());
    const auto [end, error] = std::from_chars(text.begin(), text.end(), part);
    if (error != std::errc{} || (i == 3 && end - text.begin() != 3)) return std::nullopt;
    parts.at(i) = part;
    text = {end, text.end()};
  }
  const uint64_t millis = parts[2] * 1000 + parts[3];
  if (text != "S" || !std::in_range<uint32_t>(millis)) return std::nullopt;
  std::string bytes;
  for (const uint64_t part : {parts[0], parts[1], millis})
    append_raw(bytes, static_cast<uint32_t>(part));
  return bytes;
}

std::optional<std::string> from_code_points(std::string_view text) {
  std::string bytes;
  for (size_t i = 0; i < text.size(); ++i) {
    const auto lead = static_cast<uint8_t>(text[i]);
    if (lead > 0xC3) return std::nullopt;
    bytes += lead < 0x80 ? text[i] : static_cast<char>(lead << 6 | (text[++i] & 0x3F));
  }
  return bytes;
}

std::optional<std::string> bytes_for(const avro::Type& type, const Scalar& value) {
  const bool is_string = value.kind == Kind::string;
  if (value.fit == Fit::literal) return is_string ? from_code_points(value.text) : std::nullopt;
  if (!type.encoding) {
    if (value.kind == Kind::bytes || (is_string && value.fit == Fit::loose))
      return std::string{value.text};
    return std::nullopt;
  }
  if (type.encoding == TypeEncoding::interval_bytes)
    return is_string ? interval_bytes(value.text) : std::nullopt;
  if (type.encoding == TypeEncoding::uuid_bytes) {
    const auto bytes = is_string ? uuid_bytes(value.text) : std::nullopt;
    return bytes ? std::optional{std::string{bytes->begin(), bytes->end()}} : std::nullopt;
  }
  const auto number = value.number();
  return number ? decimal_bytes(type, *number) : std::nullopt;
}

bool append_string(const avro::Type& type, const Scalar& value, std::string& out) {
  const bool is_text =
      value.kind == Kind::string
          ? parquet::is_whole_text(value.text)
          : value.kind == Kind::bytes && value.fit == Fit::loose && is_utf8(value.text);
  if (!is_text ||
      (type.logical.id == TypeId::uuid && value.fit != Fit::literal && !uuid_bytes(value.text)))
    return false;
  append_avro_bytes(out, value.text);
  return true;
}

// A long is no date, and a date is no string, if the union has a branch for what it is.
bool has_same_meaning(const avro::Type& type, LogicalType of_value) {
  const auto meaning = [](LogicalType logical) {
    if (logical.id == TypeId::variable_decimal) return TypeId::decimal;
    return logical.id < TypeId::decimal || logical.id == TypeId::bytes ? TypeId::plain : logical.id;
  };
  return meaning(type.logical) == meaning(of_value);
}

// Debezium's VariableScaleDecimal.
bool append_scaled_record(const avro::Type& type, const Scalar& value, std::string& out) {
  const auto number = value.number();
  if (!number || type.encoding != TypeEncoding::scaled_record ||
      type.names != std::vector<std::string>{"scale", "value"})
    return false;
  const auto bytes = unscaled_bytes(*number, scale_of(*number), 0);
  append_avro_long(out, scale_of(*number));
  append_avro_bytes(out, bytes.value_or(""));
  return bytes.has_value();
}

}  // namespace

void append_avro_long(std::string& out, int64_t value) {
  out += parquet::ThriftStruct::encode(value);
}

void append_avro_bytes(std::string& out, std::string_view bytes) {
  append_avro_long(out, std::ssize(bytes));
  out += bytes;
}

bool append_avro_scalar(const avro::Type& type, Document& document, NodeId node, Fit fit,
                        std::string& out) {
  const Scalar value{document.kind(node), document.text(node), document.type(node), fit};
  if (fit == Fit::exact && !has_same_meaning(type, value.type)) return false;
  switch (type.form) {
    case Form::null:
      return value.kind == Kind::null;
    case Form::boolean:
      out += static_cast<char>(value.text == "true");
      return value.kind == Kind::boolean;
    case Form::int32:
    case Form::int64:
      return append_integer(type, value, out);
    case Form::float32:
      return append_float<float>(value, out);
    case Form::float64:
      return append_float<double>(value, out);
    case Form::string:
      return append_string(type, value, out);
    case Form::enumeration: {
      const auto symbol = std::ranges::find(type.names, value.text);
      append_avro_long(out, symbol - type.names.begin());
      return value.kind == Kind::string && symbol != type.names.end();
    }
    case Form::bytes:
    case Form::fixed: {
      const auto bytes = bytes_for(type, value);
      if (!bytes) return false;
      if (type.form == Form::bytes) append_avro_long(out, std::ssize(*bytes));
      out += *bytes;
      return type.form == Form::bytes || bytes->size() == type.size;
    }
    default:
      return append_scaled_record(type, value, out);
  }
}

}  // namespace penstock::topic
