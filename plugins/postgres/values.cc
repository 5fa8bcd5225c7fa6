#include "postgres/values.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/text.h"
#include "record/number.h"

namespace penstock::postgres {
namespace {

bool is_number(const Cell& cell) {
  return cell.kind() == Cell::Kind::json &&
         (cell.text().front() == '-' || is_digit(cell.text().front()));
}

std::unexpected<RecordError> bad_time(std::string message) {
  return refuse("postgres_22007", std::move(message));
}

// Accepts milliseconds for the years 1973 to 5138, and for the same distances before 1970.
RecordResult<UnixMicros> time_from_number(std::string_view number) {
  const auto whole = exact_integer(number);
  const double millis = std::strtod(std::string{number}.c_str(), nullptr);
  const double size = std::abs(millis);
  if (size >= 1e14) {
    return bad_time(fmt::format(
        "{} looks like {}, but a number here is milliseconds; divide it by {} in a step", number,
        size < 1e17 ? "microseconds" : "nanoseconds", size < 1e17 ? "1000" : "1000000"));
  }
  if (millis >= 19'000'101 && millis <= 21'001'231) {
    return bad_time(fmt::format(
        "{} looks like a date, but a number here is milliseconds; give it as text", number));
  }
  if (size < 1e11 && size != 0) {
    return bad_time(
        fmt::format("{} looks like {}, but a number here is milliseconds; multiply it by {} in a "
                    "step, or give the time as text",
                    number, size < 1e5 ? "days" : "seconds", size < 1e5 ? "86400000" : "1000"));
  }
  return UnixMicros{std::chrono::microseconds{whole ? *whole * 1000 : std::llround(millis * 1000)}};
}

bool is_letter(char c) { return is_name_char(c) && !is_digit(c); }

// Refuses ambiguous zones. Postgres would read IST as Israel's time, and GMT+2 as two hours behind
// UTC.
RecordResult<> check_zone(std::string_view given) {
  const std::string text = to_lower(trim(given));
  const std::string_view zone = std::string_view{text}.substr(text.find_last_of("0123456789 ") + 1);
  constexpr auto plain_zones =
      std::to_array<std::string_view>({"", "z", "utc", "gmt", "am", "pm", "bc"});
  // Java and date(1) put the zone before the year.
  constexpr auto unclear_parts = std::to_array<std::string_view>(
      {"gmt+", "gmt-", "utc+", "utc-", " ast ", " bst ", " cst ", " ist "});
  if (std::ranges::any_of(unclear_parts, [&](auto part) { return text.contains(part); }) ||
      (!zone.contains('/') && std::ranges::count(plain_zones, zone) == 0)) {
    return bad_time(fmt::format(
        R"("{}" has a zone that can be read in several ways; write it as +02:00 or Europe/Berlin)",
        given));
  }
  return {};
}

// Postgres would read 01/02/2024 by its DateStyle, and "today" as the day of the write.
RecordResult<> check_time_text(std::string_view given) {
  const std::string text = to_lower(trim(given));
  if (text.ends_with("infinity")) return {};
  if (std::ranges::none_of(text, is_digit)) {
    return bad_time(fmt::format(
        R"("{}" is not a time; give one such as 2026-03-15T08:00:00Z, or null)", given));
  }
  const auto digits = static_cast<size_t>(std::ranges::find_if_not(text, is_digit) - text.begin());
  const bool names_month = digits + 1 < text.size() && is_letter(text[digits + 1]);
  if (digits > 0 && digits != 4 && digits != 8 && !names_month) {
    return bad_time(fmt::format(
        R"("{}" does not say which is the day and which the month; write it as YYYY-MM-DD in a step)",
        given));
  }
  return check_zone(given);
}

}  // namespace

RecordResult<std::string_view> ValueConverter::convert_time(const Cell& cell, TypeKind kind) {
  if (is_number(cell)) {
    const auto time = time_from_number(cell.text());
    if (!time) return std::unexpected(time.error());
    return scalar_ = format_time(*time);
  }
  if (const auto time = parse_time(cell.text())) {
    // For a column without a zone, Postgres would drop the text's offset instead of applying it.
    return kind == TypeKind::timestamp ? std::string_view{scalar_ = format_time(*time)}
                                       : cell.text();
  }
  if (auto checked = check_time_text(cell.text()); !checked)
    return std::unexpected(checked.error());
  return kind == TypeKind::timestamp ? utc_times_.look_up(UtcTimes::Type::timestamp, cell.text())
                                     : cell.text();
}

RecordResult<std::string_view> ValueConverter::convert_time_of_day(std::string_view text) {
  const auto is_plain = [](char c) { return is_digit(c) || c == ':' || c == '.'; };
  if (std::ranges::all_of(text, is_plain) || std::ranges::none_of(text, is_digit)) return text;
  if (auto checked = check_zone(text); !checked) return std::unexpected(checked.error());
  return utc_times_.look_up(UtcTimes::Type::time, text);
}

// Text such as {1,2}, which the server parses.
RecordResult<std::string_view> ValueConverter::convert_array_literal(const Cell& cell,
                                                                     TypeKind kind) {
  auto text = convert_scalar(cell, TypeKind::other);
  if (text && kind == TypeKind::timestamp)
    return utc_times_.look_up(UtcTimes::Type::timestamp_array, *text);
  if (text && kind == TypeKind::time && text->find_first_of("+-/") != std::string_view::npos)
    return bad_time("Postgres would drop the zones in this text; give the times as a JSON array");
  return text;
}

RecordResult<std::string_view> ValueConverter::convert_scalar(const Cell& cell, TypeKind kind) {
  const std::string_view text = cell.text();
  if (kind == TypeKind::bytea) {
    append_hex(scalar_ = "\\x", text);
    return scalar_;
  }
  if (kind == TypeKind::json && cell.kind() != Cell::Kind::json) {
    scalar_.clear();
    append_json_string(scalar_, cell.kind() == Cell::Kind::bytes ? base64(text) : text);
    return scalar_;
  }
  if (text.contains('\0'))
    return refuse("postgres_22021",
                  "the text has a NUL character, which Postgres cannot store; remove it in a step");
  if (kind == TypeKind::time) return convert_time_of_day(text);
  if (kind >= TypeKind::date) return convert_time(cell, kind);
  if (kind == TypeKind::integer && is_number(cell) && !std::ranges::all_of(text, is_digit)) {
    if (const auto whole = exact_integer(text)) return scalar_ = std::to_string(*whole);
  }
  return text;
}

RecordResult<> ValueConverter::append_array(NodeId array, TypeKind kind) {
  array_ += '{';
  for (size_t i = 0; i < document_.members(array).size(); ++i) {
    if (i > 0) array_ += ',';
    const NodeId element = document_.members(array)[i].value;
    if (document_.is(element, Kind::null)) {
      array_ += "NULL";
      continue;
    }
    if (document_.is(element, Kind::array) && kind != TypeKind::json) {
      if (auto appended = append_array(element, kind); !appended) return appended;
      continue;
    }
    const auto text =
        convert_scalar(document_.is(element, Kind::string) || document_.is(element, Kind::bytes)
                           ? Cell{Cell::Kind::text, document_.text(element)}
                           : Cell{Cell::Kind::json, document_.verbatim(element).value_or("null")},
                       kind);
    if (!text) return std::unexpected(text.error());
    array_ += '"';
    for (const char c : *text) (c == '"' || c == '\\' ? array_ += '\\' : array_) += c;
    array_ += '"';
  }
  array_ += '}';
  return {};
}

RecordResult<std::string_view> ValueConverter::convert(const Cell& cell, const Column& column,
                                                       Arena& storage) {
  RecordResult<std::string_view> text;
  if (column.is_array && cell.kind() == Cell::Kind::json && cell.text().starts_with('[')) {
    document_.clear();
    array_.clear();
    // In the cell's JSON, bytes are base64. Only their types tell them from strings.
    const auto array = column.kind == TypeKind::bytea
                           ? document_.parse_in_pages(cell.text(), cell.element_types())
                           : document_.parse(cell.text());
    const auto appended =
        array ? append_array(*array, column.kind) : refuse("postgres_54000", array.error());
    text = appended ? RecordResult<std::string_view>{array_} : std::unexpected(appended.error());
  } else if (column.is_array && cell.kind() == Cell::Kind::json) {
    // Postgres would read {} as an empty array.
    text = refuse("postgres_22P02", "it takes an array, but the value is not an array");
  } else {
    text = column.is_array ? convert_array_literal(cell, column.kind)
                           : convert_scalar(cell, column.kind);
  }
  if (!text)
    return refuse(text.error().type,
                  fmt::format("{} {}: {}", column.quoted_name.empty() ? "argument" : "column",
                              column.name, text.error().message));
  return text->begin() == cell.text().begin() ? *text : storage.copy(*text);
}

}  // namespace penstock::postgres
