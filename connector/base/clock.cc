#include "base/clock.h"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

namespace penstock {
namespace {

namespace chrono = std::chrono;

class TimeReader {
 public:
  explicit TimeReader(std::string_view text) : rest_(text) {}

  bool skip(std::string_view any_of) {
    if (rest_.empty() || std::ranges::count(any_of, rest_.front()) == 0) return false;
    rest_.remove_prefix(1);
    return true;
  }

  int number(int digits, int highest) {
    int value = 0;
    for (int i = 0; i < digits; ++i) {
      if (!at_digit()) return invalid();
      value = value * 10 + take_digit();
    }
    return value <= highest ? value : invalid();
  }

  int number_after(std::string_view separator, int highest) {
    return skip(separator) ? number(2, highest) : invalid();
  }

  chrono::microseconds fraction() {
    int micros = at_digit() ? 0 : invalid();
    for (int scale = 100'000; at_digit(); scale /= 10) micros += take_digit() * scale;
    return chrono::microseconds{micros};
  }

  chrono::minutes zone() {
    skip(" ");
    if (rest_.empty() || skip("Zz")) return {};
    const int sign = rest_.front() == '-' ? -1 : 1;
    int minutes = number_after("+-", 23) * 60;
    if (skip(":") || at_digit()) minutes += number(2, 59);
    return chrono::minutes{sign * minutes};
  }

  [[nodiscard]] bool whole() const { return valid_ && rest_.empty(); }

 private:
  [[nodiscard]] bool at_digit() const {
    return !rest_.empty() && rest_.front() >= '0' && rest_.front() <= '9';
  }
  int take_digit() {
    const int digit = rest_.front() - '0';
    rest_.remove_prefix(1);
    return digit;
  }
  int invalid() {
    valid_ = false;
    return 0;
  }

  std::string_view rest_;
  bool valid_ = true;
};

}  // namespace

int milliseconds_until(Deadline deadline) {
  const auto left = chrono::ceil<Duration>(deadline - Clock::now()).count();
  return static_cast<int>(std::clamp<int64_t>(left, 1, std::numeric_limits<int>::max()));
}

UnixMillis wall_time() { return chrono::floor<Duration>(chrono::system_clock::now()); }

std::string format_date_and_time(chrono::sys_seconds time, int64_t fraction, int digits) {
  const auto midnight = chrono::floor<chrono::days>(time);
  const chrono::year_month_day date{midnight};
  const chrono::hh_mm_ss of_day{time - midnight};
  // Steps and sinks call this for each record, and fmt is slow to pad numbers.
  std::string text = "0000-00-00T00:00:00.000000000Z";
  const auto put = [&](size_t end, auto number) {
    for (; number > 0; number /= 10) text[--end] = static_cast<char>('0' + number % 10);
  };
  put(7, static_cast<unsigned>(date.month()));
  put(10, static_cast<unsigned>(date.day()));
  put(13, of_day.hours().count());
  put(16, of_day.minutes().count());
  put(19, of_day.seconds().count());
  text.erase(20 + static_cast<size_t>(digits));
  put(text.size(), fraction);
  if (const int year = static_cast<int>(date.year()); year >= 0 && year <= 9999) {
    put(4, year);
  } else {
    text.replace(0, 4, fmt::format("{:04}", year));
  }
  return text;
}

std::string format_time(UnixMicros time) {
  const auto second = chrono::floor<chrono::seconds>(time);
  const int64_t micros = (time - second).count();
  return (micros % 1000 == 0 ? format_date_and_time(second, micros / 1000, 3)
                             : format_date_and_time(second, micros, 6)) +
         'Z';
}

std::optional<UnixMicros> parse_time(std::string_view text) {
  TimeReader reader{text};
  const chrono::year year{reader.number(4, 9999)};
  const chrono::month month{static_cast<unsigned>(reader.number_after("-", 12))};
  const chrono::day day{static_cast<unsigned>(reader.number_after("-", 31))};
  const auto date = year / month / day;
  if (!date.ok()) return std::nullopt;
  UnixMicros time = chrono::sys_days{date};
  if (reader.skip("Tt ")) {
    time += chrono::hours{reader.number(2, 23)};
    time += chrono::minutes{reader.number_after(":", 59)};
    if (reader.skip(":")) time += chrono::seconds{reader.number(2, 60)};
    if (reader.skip(".,")) time += reader.fraction();
    time -= reader.zone();
  }
  return reader.whole() ? std::optional{time} : std::nullopt;
}

}  // namespace penstock
