#include "base/units.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <span>

#include "base/text.h"

namespace penstock {
namespace {

struct Unit {
  std::string_view name;
  int64_t factor;
};

constexpr auto time_units = std::to_array<Unit>(
    {{"d", 86'400'000}, {"h", 3'600'000}, {"m", 60'000}, {"s", 1000}, {"ms", 1}});
constexpr auto size_units = std::to_array<Unit>({{"GiB", GiB},
                                                 {"MiB", MiB},
                                                 {"KiB", KiB},
                                                 {"B", 1},
                                                 {"GB", 1'000'000'000},
                                                 {"MB", 1'000'000},
                                                 {"KB", 1000},
                                                 {"kB", 1000},
                                                 {"Gi", GiB},
                                                 {"Mi", MiB},
                                                 {"Ki", KiB}});

std::optional<int64_t> parse_amount(std::string_view text, std::span<const Unit> units) {
  constexpr double largest = 1e15;
  if (text == "0") return 0;
  double total = 0;
  do {
    double amount = 0;
    const auto [stop, error] =
        std::from_chars(text.begin(), text.end(), amount, std::chars_format::fixed);
    if (error != std::errc{} || !(amount >= 0)) return std::nullopt;
    text = {stop, text.end()};
    const auto name = text.substr(0, text.find_first_of("0123456789"));
    const auto unit = std::ranges::find(units, trim(name), &Unit::name);
    if (unit == units.end()) return std::nullopt;
    total += amount * static_cast<double>(unit->factor);
    text.remove_prefix(name.size());
  } while (!text.empty());
  return total <= largest ? std::optional{std::llround(total)} : std::nullopt;
}

std::string format_amount(int64_t amount, std::span<const Unit> units) {
  if (amount == 0) return "0";
  const auto unit =
      std::ranges::find_if(units, [&](const Unit& each) { return amount % each.factor == 0; });
  return fmt::format("{}{}", amount / unit->factor, unit->name);
}

}  // namespace

std::optional<int64_t> parse_integer(std::string_view text) {
  int64_t value = 0;
  const auto [stop, error] = std::from_chars(text.begin(), text.end(), value);
  return error == std::errc{} && stop == text.end() ? std::optional{value} : std::nullopt;
}

std::optional<Duration> parse_duration(std::string_view text) {
  const auto millis = parse_amount(text, time_units);
  return millis ? std::optional{Duration{*millis}} : std::nullopt;
}

std::optional<int64_t> parse_size(std::string_view text) { return parse_amount(text, size_units); }

std::string format_duration(Duration duration) {
  return format_amount(duration.count(), time_units);
}

std::string format_size(size_t bytes) {
  return format_amount(static_cast<int64_t>(bytes), size_units);
}

std::string format_count(uint64_t count) {
  if (count < 1000) return std::to_string(count);
  return fmt::format("{},{:03}", format_count(count / 1000), count % 1000);
}

std::string count_of(uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", format_count(count), noun, count == 1 ? "" : "s");
}

std::string format_span(Duration duration) {
  const int64_t whole = duration.count() / 1000;
  const int64_t minutes = whole / 60;
  const int64_t hours = minutes / 60;
  if (whole < 10) return fmt::format("{:.1f}s", in_seconds(duration));
  if (minutes == 0) return fmt::format("{}s", whole);
  if (hours == 0) return fmt::format("{}m{:02}s", minutes, whole % 60);
  if (hours < 48) return fmt::format("{}h{:02}m", hours, minutes % 60);
  return fmt::format("{}d{:02}h", hours / 24, hours % 24);
}

std::optional<UnixMillis> parse_moment(std::string_view text) {
  if (const auto time = parse_time(text)) return std::chrono::floor<Duration>(*time);
  const auto ago = parse_duration(text.substr(text.starts_with('-') ? 1 : 0));
  return ago ? std::optional{wall_time() - std::min(*ago, forever)} : std::nullopt;
}

}  // namespace penstock
