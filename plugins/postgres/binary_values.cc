#include "postgres/binary_values.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <map>

#include "base/text.h"

namespace penstock::postgres {
namespace {

bool encode_text(std::string_view text, std::string& out) {
  out += text;
  return true;
}

bool encode_jsonb(std::string_view text, std::string& out) {
  constexpr char version = 1;
  return encode_text(text, out += version);
}

bool encode_boolean(std::string_view text, std::string& out) {
  out += text == "true" ? '\1' : '\0';
  return text == "true" || text == "false";
}

template <class Number>
bool read_whole(std::string_view text, Number& number) {
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc{} && end == text.end();
}

template <class Integer>
bool encode_integer(std::string_view text, std::string& out) {
  Integer number = 0;
  const bool fits = read_whole(text, number);
  append_big_endian(out, number);
  return fits;
}

bool encode_double(std::string_view text, std::string& out) {
  double number = 0;
  const bool fits = read_whole(text, number) && (std::isnormal(number) || number == 0);
  append_big_endian(out, std::bit_cast<uint64_t>(number));
  return fits;
}

// Groups of four digits, counted from the decimal point.
bool encode_numeric(std::string_view text, std::string& out) {
  constexpr size_t longest = 100;
  const bool is_negative = text.starts_with('-');
  text.remove_prefix(is_negative ? 1 : 0);
  const std::string_view whole = text.substr(0, text.find('.'));
  const std::string_view fraction = text.substr(std::min(whole.size() + 1, text.size()));
  if (whole.empty() || text.size() > longest || !std::ranges::all_of(whole, is_digit) ||
      !std::ranges::all_of(fraction, is_digit))
    return false;
  const size_t whole_groups = (whole.size() + 3) / 4;
  const size_t groups = whole_groups + (fraction.size() + 3) / 4;
  for (const size_t field :
       {groups, whole_groups - 1, is_negative ? size_t{0x4000} : 0, fraction.size()})
    append_big_endian(out, static_cast<uint16_t>(field));
  std::array<char, longest + 8> digits{};
  digits.fill('0');
  std::ranges::copy(whole, digits.begin() + 4 * whole_groups - whole.size());
  std::ranges::copy(fraction, digits.begin() + 4 * whole_groups);
  for (size_t i = 0; i < groups; ++i) {
    uint16_t group = 0;
    read_whole({&digits.at(4 * i), 4}, group);
    append_big_endian(out, group);
  }
  return true;
}

bool encode_uuid(std::string_view text, std::string& out) {
  constexpr auto places =
      std::to_array<uint8_t>({0, 2, 4, 6, 9, 11, 14, 16, 19, 21, 24, 26, 28, 30, 32, 34});
  // Returns 16 for a character that is not a hex digit.
  static constexpr auto digits = [] {
    std::array<uint8_t, 256> values{};
    values.fill(16);
    for (uint8_t i = 0; i < 16; ++i)
      values[static_cast<uint8_t>("0123456789abcdef"[i])] =
          values[static_cast<uint8_t>("0123456789ABCDEF"[i])] = i;
    return values;
  }();
  if (text.size() != 36 || text[8] != '-' || text[13] != '-' || text[18] != '-' || text[23] != '-')
    return false;
  std::array<char, places.size()> bytes{};
  int all = 0;
  for (size_t i = 0; i < bytes.size(); ++i) {
    const int high = digits[static_cast<uint8_t>(text[places[i]])];
    const int low = digits[static_cast<uint8_t>(text[places[i] + 1U])];
    bytes[i] = static_cast<char>(high << 4 | low);
    all |= high | low;
  }
  out.append(bytes.data(), bytes.size());
  return all < 16;
}

// Refuses a seventh decimal, which the server would round, and leap seconds and the year 0, which
// the server reads in its own way.
bool encode_time(std::string_view text, std::string& out) {
  using namespace std::chrono;
  constexpr UnixMicros epoch = sys_days{year{2000} / 1 / 1};
  const bool is_in_utc = text.ends_with('Z');
  const size_t length = text.size() - (is_in_utc ? 1 : 6);
  const bool is_plain = text.size() >= 20 && length >= 19 && length <= 26 && text[0] != '0' &&
                        text[16] == ':' && text[17] != '6' && (length == 19 || text[19] == '.') &&
                        (is_in_utc || ((text[length] == '+' || text[length] == '-') &&
                                       text.substr(length + 1, 3) < "15:"));
  const auto time = is_plain ? parse_time(text) : std::nullopt;
  append_big_endian(out, (time.value_or(epoch) - epoch).count());
  return time.has_value();
}

// For a column without a zone, the server would drop an offset.
bool encode_utc_time(std::string_view text, std::string& out) {
  return text.ends_with('Z') && encode_time(text, out);
}

}  // namespace

BinaryEncoder binary_encoder_for(const Column& column) {
  // By the ids of the built-in types, which never change.
  static const std::map<std::string_view, BinaryEncoder> encoders{{"16", encode_boolean},
                                                                  {"20", encode_integer<int64_t>},
                                                                  {"21", encode_integer<int16_t>},
                                                                  {"23", encode_integer<int32_t>},
                                                                  {"25", encode_text},
                                                                  {"114", encode_text},
                                                                  {"701", encode_double},
                                                                  {"1042", encode_text},
                                                                  {"1043", encode_text},
                                                                  {"1114", encode_utc_time},
                                                                  {"1184", encode_time},
                                                                  {"1700", encode_numeric},
                                                                  {"2950", encode_uuid},
                                                                  {"3802", encode_jsonb}};
  const auto found = encoders.find(column.type_id);
  return found == encoders.end() ? nullptr : found->second;
}

}  // namespace penstock::postgres
