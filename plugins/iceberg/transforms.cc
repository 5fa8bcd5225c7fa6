#include "iceberg/transforms.h"

#include <array>
#include <bit>

#include "base/clock.h"
#include "base/units.h"

namespace penstock::iceberg {
namespace {

// In the order of `Transform::Kind`.
constexpr auto transform_names = std::to_array<std::string_view>(
    {"identity", "bucket", "truncate", "year", "month", "day", "hour", "void"});

// MurmurHash3, in its 32-bit form for x86 and with the seed 0.
uint32_t murmur3(std::string_view bytes) {
  const auto scrambled = [](std::string_view word) {
    return std::rotl(number_from<uint32_t>(word) * 0xCC9E2D51U, 15) * 0x1B873593U;
  };
  const auto size = static_cast<uint32_t>(bytes.size());
  uint32_t hash = 0;
  for (; bytes.size() >= 4; bytes.remove_prefix(4))
    hash = std::rotl(hash ^ scrambled(bytes), 13) * 5 + 0xE6546B64U;
  if (!bytes.empty()) hash ^= scrambled(bytes);
  hash ^= size;
  hash = (hash ^ (hash >> 16)) * 0x85EBCA6BU;
  hash = (hash ^ (hash >> 13)) * 0xC2B2AE35U;
  return hash ^ (hash >> 16);
}

bool is_text(Type type) { return type == Type::string || type == Type::json; }

std::string truncated(const Column& source, std::string_view value, int32_t width) {
  if (source.type == Type::bytes) return std::string{value.substr(0, static_cast<size_t>(width))};
  if (is_text(source.type)) {
    const auto* end = std::ranges::find_if(value, [characters = 0, width](char c) mutable {
      return (c & 0xC0) != 0x80 && characters++ == width;
    });
    return {value.begin(), end};
  }
  const Int128 number = source.type == Type::decimal ? unscaled_from(value) : integer_from(value);
  const Int128 floor = number - (number % width + width) % width;
  return source.type == Type::decimal ? decimal_value(floor)
                                      : single_value(floor).substr(0, value.size());
}

int32_t time_unit(Transform::Kind kind, const Column& source, int64_t value) {
  using namespace std::chrono;
  const UnixMicros time{source.type == Type::date ? days{value} : microseconds{value}};
  if (kind == Transform::Kind::hour)
    return static_cast<int32_t>(floor<hours>(time).time_since_epoch().count());
  const sys_days day = floor<days>(time);
  if (kind == Transform::Kind::day) return static_cast<int32_t>(day.time_since_epoch().count());
  const year_month_day date{day};
  const int32_t since_1970 = int{date.year()} - 1970;
  return kind == Transform::Kind::year
             ? since_1970
             : since_1970 * 12 + static_cast<int32_t>(unsigned{date.month()}) - 1;
}

}  // namespace

std::optional<Transform> Transform::parse(std::string_view text) {
  const size_t bracket = std::min(text.find('['), text.size());
  const auto* name = std::ranges::find(transform_names, text.substr(0, bracket));
  if (name == transform_names.end()) return std::nullopt;
  const auto kind = static_cast<Kind>(name - transform_names.begin());
  if (kind != Kind::bucket && kind != Kind::truncate)
    return bracket == text.size() ? std::optional{Transform{kind}} : std::nullopt;
  const auto argument = text.ends_with(']')
                            ? parse_integer(text.substr(bracket + 1, text.size() - bracket - 2))
                            : std::nullopt;
  if (!argument || *argument < 1 || *argument > INT32_MAX) return std::nullopt;
  return Transform{kind, static_cast<int32_t>(*argument)};
}

std::string Transform::text() const {
  const std::string_view name = transform_names.at(std::to_underlying(kind));
  return argument == 0 ? std::string{name} : fmt::format("{}[{}]", name, argument);
}

std::optional<Column> Transform::result_type(const Column& source) const {
  const Type type = source.type;
  const bool is_number = type == Type::int32 || type == Type::int64 || type == Type::decimal;
  const bool is_timestamp = type == Type::timestamp || type == Type::local_timestamp;
  const auto if_so = [&](bool applies, const Column& result) {
    return applies && !source.is_group() ? std::optional{result} : std::nullopt;
  };
  const Column integer{.type = Type::int32};
  switch (kind) {
    case Kind::bucket:
      return if_so(type != Type::boolean && type != Type::float32 && type != Type::float64,
                   integer);
    case Kind::truncate:
      return if_so(is_number || is_text(type) || (type == Type::bytes && source.length == 0),
                   source);
    case Kind::year:
    case Kind::month:
      return if_so(is_timestamp || type == Type::date, integer);
    case Kind::day:
      return if_so(is_timestamp || type == Type::date, {.type = Type::date});
    case Kind::hour:
      return if_so(is_timestamp, integer);
    default:
      return if_so(true, source);
  }
}

std::optional<std::string> Transform::apply(const Column& source, std::string_view value) const {
  switch (kind) {
    case Kind::identity:
      return std::string{value};
    case Kind::always_null:
      return std::nullopt;
    case Kind::truncate:
      return truncated(source, value, argument);
    case Kind::bucket: {
      // So that a promotion to long keeps the buckets.
      const bool widens = source.type == Type::int32 || source.type == Type::date;
      const uint32_t hash = widens ? murmur3(single_value(integer_from(value))) : murmur3(value);
      return single_value(static_cast<int32_t>(hash & INT32_MAX) % argument);
    }
    default:
      return single_value(time_unit(kind, source, integer_from(value)));
  }
}

}  // namespace penstock::iceberg
