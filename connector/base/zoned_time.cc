#include "base/zoned_time.h"

#include <absl/time/time.h>

#include <algorithm>
#include <filesystem>
#include <map>

#include "base/machine.h"
#include "base/text.h"

namespace penstock {
namespace {

constexpr size_t longest_text = 256;

// Where the library looks.
bool has_zone_file(const std::string& name) {
  const std::string set = environment("TZDIR");
  const std::filesystem::path folder = set.empty() ? "/usr/share/zoneinfo" : set;
  std::error_code ignored;
  return std::filesystem::is_regular_file(name == "localtime" ? "/etc/localtime" : folder / name,
                                          ignored);
}

Result<absl::TimeZone> load_zone(const std::string& name) {
  // The library takes a path for a name too, and remembers every name that it was asked for. So
  // it is asked only for those that have a file.
  const auto is_legal = [](char c) { return is_name_char(c) || c == '/' || c == '+' || c == '-'; };
  absl::TimeZone zone;
  if (name.starts_with('+') || name.starts_with('-')) {
    if (const auto epoch = parse_time("1970-01-01T00:00" + name))
      return absl::FixedTimeZone(
          static_cast<int>(-epoch->time_since_epoch() / std::chrono::seconds{1}));
  } else if (!name.starts_with('/') && name.size() < 64 && std::ranges::all_of(name, is_legal) &&
             !name.contains("//") && has_zone_file(name)) {
    if (absl::LoadTimeZone(name, &zone)) return zone;
  }
  return fail(
      R"(there is no time zone "{}"; write UTC, +02:00, or a name such as Europe/Berlin, which needs tzdata)",
      printable(name, 64));
}

Result<absl::TimeZone> zone_named(std::string_view name) {
  thread_local std::map<std::string, absl::TimeZone, std::less<>> known{
      {"UTC", absl::UTCTimeZone()}, {"UTC0", absl::UTCTimeZone()}};
  if (const auto found = known.find(name); found != known.end()) return found->second;
  auto zone = load_zone(std::string{name});
  if (zone) known.emplace(name, *zone);
  return zone;
}

}  // namespace

Result<std::string> format_in_zone(UnixMicros time, std::string_view pattern,
                                   std::string_view zone) {
  if (pattern.size() > longest_text)
    return fail("the pattern is longer than {} bytes", longest_text);
  const auto place = zone_named(zone);
  if (!place) return std::unexpected(place.error());
  if (pattern.empty() && zone == "UTC") return format_time(time);
  const int64_t micros = time.time_since_epoch().count();
  if (pattern.empty())
    pattern = micros % 1000 == 0 ? "%Y-%m-%dT%H:%M:%E3S%Ez" : "%Y-%m-%dT%H:%M:%E6S%Ez";
  return absl::FormatTime(std::string{pattern}, absl::FromUnixMicros(micros), *place);
}

Result<UnixMicros> parse_in_zone(std::string_view text, std::string_view pattern,
                                 std::string_view zone) {
  if (text.size() > longest_text || pattern.size() > longest_text)
    return fail("the text or the pattern is longer than {} bytes", longest_text);
  const auto place = zone_named(zone);
  if (!place) return std::unexpected(place.error());
  absl::Time time;
  if (pattern.empty()) {
    const auto read = parse_time(trim(text));
    if (!read)
      return fail(R"("{}" is not a time such as 2026-03-15T08:00:00Z; give a pattern)",
                  printable(text, 100));
    const auto starts_zone = [](char c) { return c == 'Z' || c == 'z' || c == '+' || c == '-'; };
    if (std::ranges::any_of(trim(text).substr(std::string_view{"YYYY-MM-DD"}.size()), starts_zone))
      return *read;
    const absl::Time as_utc = absl::FromUnixMicros(read->time_since_epoch().count());
    const auto civil = absl::UTCTimeZone().At(as_utc);
    time = absl::FromCivil(civil.cs, *place) + civil.subsecond;
  } else if (std::string error;
             text.contains('\0') || text.contains("infinite") ||
             !absl::ParseTime(std::string{pattern}, std::string{text}, *place, &time, &error)) {
    return fail(R"("{}" does not match the pattern "{}")", printable(text, 100),
                printable(pattern, 100));
  }
  return UnixMicros{std::chrono::microseconds{absl::ToUnixMicros(time)}};
}

}  // namespace penstock
