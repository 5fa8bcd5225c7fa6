#include "postgres/declared_types.h"

#include "base/text.h"
#include "base/units.h"
#include "record/document.h"
#include "record/schema_types.h"

namespace penstock::postgres {
namespace {

// Debezium's types that have no logical type, by their names after `io.debezium.`.
std::string_view debezium_type(std::string_view name) {
  static const std::map<std::string_view, std::string_view> types{
      {"data.Xml", "xml"},
      {"data.Tsvector", "tsvector"},
      {"data.geometry.Point", "point"},
      {"data.geometry.Line", "line"},
      {"data.geometry.Circle", "circle"},
      {"time.ZonedTime", "timetz"},
      {"time.IsoDate", "date"},
      {"time.IsoTime", "time"},
      {"time.IsoTimestamp", "timestamp"},
      {"time.StructuredDate", "date"},
      {"time.StructuredTime", "time"},
      {"time.StructuredZonedTime", "timetz"},
      {"time.StructuredTimestamp", "timestamp"},
      {"time.StructuredZonedTimestamp", "timestamptz"},
      {"time.StructuredDuration", "interval"}};
  constexpr std::string_view prefix = "io.debezium.";
  const auto found =
      name.starts_with(prefix) ? types.find(name.substr(prefix.size())) : types.end();
  return found == types.end() ? "" : found->second;
}

// `field` is a schema of Kafka Connect's JSON converter.
std::string type_of_field(Document& json, NodeId field, bool is_mysql) {
  const std::string_view form = json.field_text(field, "type");
  const std::string_view name = json.field_text(field, "name");
  const NodeId parameters = json.is(field, Kind::object) ? json.find(field, "parameters") : no_node;
  const auto parameter = [&](const char* key) {
    return parse_integer(json.field_text(parameters, key));
  };
  if (form == "array") {
    const NodeId items = json.find(field, "items");
    return json.field_text(items, "type") == "array" ? "jsonb"
                                                     : type_of_field(json, items, is_mysql) + "[]";
  }
  // Postgres's bit(n) and varbit(n) are sent alike, and MySQL has only the first.
  if (name == "io.debezium.data.Bits") {
    constexpr int64_t most_bits = 83'886'080;
    const int64_t length = parameter("length").value_or(0);
    return length > 0 && length <= most_bits ? fmt::format("bit({})", length) : "varbit";
  }
  if (const auto type = debezium_type(name); !type.empty()) return std::string{type};
  // It has no zone where Debezium sends it.
  if (name == "org.apache.kafka.connect.data.Timestamp") return "timestamp";
  if (form == "int8" || form == "int16") return "smallint";
  auto known = find_schema_types(TypeNameSource::connect, name);
  if (known.empty()) known = find_schema_types(TypeNameSource::connect_primitive, form);
  if (known.empty()) return form == "boolean" ? "boolean" : form == "string" ? "text" : "jsonb";
  LogicalType type = known.front().type;
  // MySQL's TIME goes from -838 to 838 hours.
  if (type.id == LogicalType::Id::time && is_mysql) return "interval";
  if (type.id == LogicalType::Id::decimal)
    type = LogicalType::decimal(parameter("connect.decimal.precision").value_or(0),
                                parameter("scale").value_or(-1));
  return sql_type_of(type);
}

}  // namespace

std::string sql_type_of(LogicalType type) {
  using enum LogicalType::Id;
  static const std::map<LogicalType::Id, std::string> types{{int32, "integer"},
                                                            {int64, "bigint"},
                                                            {uint64, "numeric(20, 0)"},
                                                            {float32, "real"},
                                                            {float64, "double precision"},
                                                            {decimal, "numeric"},
                                                            {variable_decimal, "numeric"},
                                                            {bytes, "bytea"},
                                                            {uuid, "uuid"},
                                                            {json, "jsonb"},
                                                            {date, "date"},
                                                            {timestamp, "timestamptz"},
                                                            {local_timestamp, "timestamp"},
                                                            {time, "time"},
                                                            {duration, "interval"},
                                                            {interval, "interval"}};
  if (type.id == decimal && type.precision > 0)
    return fmt::format("numeric({}, {})", type.precision, type.scale);
  const auto found = types.find(type.id);
  return found == types.end() ? "" : found->second;
}

void DeclaredTypes::read(std::string_view schema, std::string_view connector) {
  schema_ = schema;
  types_.clear();
  Document json;
  const NodeId row = json.parse(schema).value_or(no_node);
  const NodeId fields = json.is(row, Kind::object) ? json.find(row, "fields") : no_node;
  for (const Member field : json.is(fields, Kind::array) ? json.members(fields) : Members{}) {
    const std::string_view name = json.field_text(field.value, "field");
    const std::string type =
        type_of_field(json, field.value, connector == "mysql" || connector == "mariadb");
    types_[std::string{name}] = type;
    types_.try_emplace(to_snake_case(name), type);
  }
}

std::string DeclaredTypes::find(const Item& item, std::string_view field, const Cell& value) {
  if (!target_.schema_cell) return "";
  const std::string_view text = value.text();
  const bool is_computed = value.type() == LogicalType{} &&
                           (value.kind() == Cell::Kind::text ||
                            (!text.empty() && (is_digit(text.front()) || text.front() == '-')));
  const std::string_view schema = item.cells[*target_.schema_cell].text();
  if (schema.empty() || is_computed) return "";
  if (schema != schema_) read(schema, item.cells[*target_.schema_cell + 1].text());
  const auto found = types_.find(field);
  return found == types_.end() ? "" : found->second;
}

}  // namespace penstock::postgres
