#include "postgres/values.h"

#include <algorithm>

#include "base/text.h"
#include "base/units.h"
#include "config/scalars.h"
#include "postgres/cells.h"
#include "postgres/structured_values.h"
#include "postgres/time_text.h"
#include "record/number.h"
#include "record/typed_values.h"

namespace penstock::postgres {
namespace {

using TypeId = LogicalType::Id;

bool is_number(const Cell& cell) {
  return cell.kind() == Cell::Kind::json &&
         (cell.text().front() == '-' || is_digit(cell.text().front()));
}

bool is_undeclared(const Cell& cell) { return cell.type().id == TypeId::undeclared; }

// `setting` makes Debezium send a form that needs no schema.
std::unexpected<RecordError> unclear(const Cell& cell, const char* question, const char* setting) {
  return refuse("undeclared_value",
                fmt::format("the change event does not say {} {}; set the converter's "
                            "schemas.enable=true, or Debezium's {}",
                            question, printable(cell.text(), 40), setting));
}

// Without a schema, a decimal's bytes come as base64, and its scale does not come at all.
RecordResult<std::string_view> decimal_text(const Cell& cell) {
  const std::string_view text = cell.text();
  if (text == "POSITIVE_INFINITY") return "Infinity";
  if (text == "NEGATIVE_INFINITY") return "-Infinity";
  if (config::is_json_number(text) || text.size() % 4 != 0 || !from_base64(text)) return text;
  return unclear(cell, "the scale of the decimal", "decimal.handling.mode=string");
}

// Whether the value is an object that may stand for a value of that kind.
bool is_structured(const Cell& cell, TypeKind kind) {
  if (!cell.text().starts_with('{') || (kind < TypeKind::numeric && kind != TypeKind::integer))
    return false;
  return cell.kind() == Cell::Kind::json ||
         (kind == TypeKind::hstore && (cell.type().id == TypeId::json || is_undeclared(cell)));
}

}  // namespace

RecordResult<std::string_view> ValueConverter::convert_count(const Cell& cell, TypeKind kind) {
  constexpr int64_t most_days = 10'000'000;
  const auto count = exact_integer(cell.text());
  LogicalType type = cell.type();
  // Only a date is sent in the same unit by every mode that sends a number.
  if (is_undeclared(cell) && kind == TypeKind::date && count &&
      ((*count > -most_days && *count < most_days) || infinity_of({TypeId::date}, *count) != 0))
    type = {TypeId::date};
  if (count && type.id >= TypeId::date && type.id <= TypeId::local_timestamp) {
    if (const int sign = infinity_of(type, *count)) return sign > 0 ? "infinity" : "-infinity";
    return convert_time({Cell::Kind::text, signed_time_text(type, *count)}, kind);
  }
  const auto time = time_from_number(cell.text());
  if (time) return scalar_ = format_time(*time);
  if (!is_undeclared(cell)) return std::unexpected(time.error());
  return unclear(cell, "the unit of", "time.precision.mode=isostring");
}

RecordResult<std::string_view> ValueConverter::convert_time(const Cell& cell, TypeKind kind) {
  if (is_number(cell)) return convert_count(cell, kind);
  if (auto text = from_signed_year(cell.text())) {
    scalar_ = std::move(*text);
    const bool has_offset = scalar_.find_first_of("+-", scalar_.find(':')) != std::string::npos;
    if (kind != TypeKind::timestamp || !has_offset) return scalar_;
    return utc_times_.look_up(UtcTimes::Type::timestamp, scalar_);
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

// Postgres would read a number as seconds, or as hhmmss.
RecordResult<std::string_view> ValueConverter::convert_clock(const Cell& cell, TypeKind kind) {
  std::string_view text = cell.text();
  const LogicalType type = cell.type();
  if (is_number(cell) && is_undeclared(cell)) {
    return unclear(cell, "the unit of",
                   kind == TypeKind::interval ? "interval.handling.mode=string"
                                              : "time.precision.mode=isostring");
  }
  if (is_number(cell) && type.id == TypeId::time) {
    if (kind != TypeKind::interval)
      return bad_time("the time lies outside a day, as MySQL's may; make the column an interval");
    if (type.scale == 9) text.remove_suffix(std::min<size_t>(3, text.size() - 1));
    return scalar_ = fmt::format("{} {}", text, type.scale == 3 ? "milliseconds" : "microseconds");
  }
  if (kind != TypeKind::timetz && is_undeclared(cell) && text.ends_with('Z')) text.remove_suffix(1);
  return kind == TypeKind::time ? convert_time_of_day(text) : text;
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
  auto text = convert_scalar(cell, {});
  if (text && kind == TypeKind::timestamp)
    return utc_times_.look_up(UtcTimes::Type::timestamp_array, *text);
  if (text && kind == TypeKind::time && text->find_first_of("+-/") != std::string_view::npos)
    return bad_time("Postgres would drop the zones in this text; give the times as a JSON array");
  return text;
}

RecordResult<std::string_view> ValueConverter::convert_json(const Cell& cell) {
  const std::string_view text = cell.text();
  if (cell.kind() == Cell::Kind::json || cell.type().id == TypeId::json) return text;
  if (is_undeclared(cell)) {
    inner_document_.clear();
    if (inner_document_.parse_record(text)) return text;
  }
  scalar_.clear();
  append_json_string(scalar_, cell.kind() == Cell::Kind::bytes ? base64(text) : text);
  return scalar_;
}

RecordResult<std::string_view> ValueConverter::convert_bits(const Cell& cell,
                                                            const Column& column) {
  if (cell.kind() == Cell::Kind::json && !is_number(cell))
    return cell.text() == "true" ? "1" : cell.text() == "false" ? "0" : cell.text();
  const auto length = column.kind == TypeKind::bit ? parse_integer(column.type_modifier) : 1;
  const auto width = static_cast<size_t>(std::max<int64_t>(length.value_or(1), 1));
  if (cell.kind() == Cell::Kind::bytes) return scalar_ = text_of_bits(cell.text(), width);
  const auto bytes = is_undeclared(cell) && cell.kind() == Cell::Kind::text
                         ? from_base64(cell.text())
                         : std::nullopt;
  return bytes ? std::string_view{scalar_ = text_of_bits(*bytes, width)} : cell.text();
}

RecordResult<std::string_view> ValueConverter::convert_object(const Cell& cell, TypeKind kind) {
  inner_document_.clear();
  const auto object = parse_cell(cell, inner_document_);
  auto text = object ? text_of_object(inner_document_, *object, kind) : std::nullopt;
  if (kind >= TypeKind::date)
    return convert_time(text ? Cell{Cell::Kind::text, structured_ = *text} : cell, kind);
  if (!text) return cell.text();
  if (text->contains('\0')) return convert_scalar({Cell::Kind::text, *text}, {});
  structured_ = std::move(*text);
  return kind == TypeKind::time ? convert_time_of_day(structured_) : structured_;
}

RecordResult<std::string_view> ValueConverter::convert_scalar(const Cell& cell,
                                                              const Column& column) {
  // Only JSON's own null comes here.
  if (cell.kind() == Cell::Kind::null) return "null";
  const std::string_view text = cell.text();
  const TypeKind kind = column.kind;
  if (kind == TypeKind::bytea) {
    if (is_undeclared(cell) && cell.kind() == Cell::Kind::text) {
      return refuse(
          "undeclared_value",
          "the change event has text here, which may stand for bytes in base64 or in hex; "
          "set the converter's schemas.enable=true, and Debezium's binary.handling.mode=bytes");
    }
    append_hex(scalar_ = "\\x", text);
    return scalar_;
  }
  if (kind == TypeKind::json) return convert_json(cell);
  if (text.contains('\0') &&
      (cell.kind() != Cell::Kind::bytes || (kind != TypeKind::bit && kind != TypeKind::varbit)))
    return refuse("postgres_22021",
                  "the text has a NUL character, which Postgres cannot store; remove it in a step");
  if (is_structured(cell, kind)) return convert_object(cell, kind);
  if (kind >= TypeKind::date) return convert_time(cell, kind);
  if (kind >= TypeKind::interval) return convert_clock(cell, kind);
  if (kind == TypeKind::bit || kind == TypeKind::varbit) return convert_bits(cell, column);
  if (kind == TypeKind::numeric && is_undeclared(cell) && cell.kind() == Cell::Kind::text)
    return decimal_text(cell);
  if (kind == TypeKind::integer && is_number(cell) && !std::ranges::all_of(text, is_digit)) {
    if (const auto whole = exact_integer(text)) return scalar_ = std::to_string(*whole);
  }
  return text;
}

RecordResult<> ValueConverter::append_array(NodeId array, const Column& column) {
  array_ += '{';
  for (size_t i = 0; i < document_.members(array).size(); ++i) {
    if (i > 0) array_ += ',';
    const NodeId element = document_.members(array)[i].value;
    const Cell cell = borrowed_cell(document_, element);
    if (lacks_value(cell)) {
      array_ += "NULL";
      continue;
    }
    if (document_.is(element, Kind::array) && column.kind != TypeKind::json) {
      if (auto appended = append_array(element, column); !appended) return appended;
      continue;
    }
    const auto text = convert_scalar(cell, column);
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
    const auto array = parse_cell(cell, document_);
    const auto appended =
        array ? append_array(*array, column) : refuse("postgres_54000", array.error());
    text = appended ? RecordResult<std::string_view>{array_} : std::unexpected(appended.error());
  } else if (column.is_array && cell.kind() == Cell::Kind::json) {
    // Postgres would read {} as an empty array.
    text = refuse("postgres_22P02", "it takes an array, but the value is not an array");
  } else {
    text =
        column.is_array ? convert_array_literal(cell, column.kind) : convert_scalar(cell, column);
  }
  if (!text)
    return refuse(text.error().type,
                  fmt::format("{} {}: {}", column.quoted_name.empty() ? "argument" : "column",
                              column.name, text.error().message));
  return text->begin() == cell.text().begin() ? *text : storage.copy(*text);
}

}  // namespace penstock::postgres
