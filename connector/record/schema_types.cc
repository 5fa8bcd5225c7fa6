#include "record/schema_types.h"

#include <algorithm>
#include <array>

namespace penstock {
namespace {

// Entries with the same source and name must be next to each other.
constexpr auto schema_types = [] {
  using enum TypeNameSource;
  using enum TypeEncoding;
  using Id = LogicalType::Id;
  return std::to_array<SchemaType>({
      {avro, "decimal", unscaled_bytes, {Id::decimal}},
      {avro, "big-decimal", scaled_bytes, {Id::variable_decimal}},
      {avro, "uuid", uuid_bytes, {Id::uuid}},
      {avro, "uuid", text, {Id::uuid}},
      {avro, "duration", interval_bytes, {Id::interval, 3}},
      {avro, "date", count32, {Id::date}},
      {avro, "time-millis", count32, {Id::time, 3}},
      {avro, "time-micros", count64, {Id::time, 6}},
      {avro, "timestamp-millis", count64, {Id::timestamp, 3}},
      {avro, "timestamp-micros", count64, {Id::timestamp, 6}},
      {avro, "timestamp-nanos", count64, {Id::timestamp, 9}},
      {avro, "local-timestamp-millis", count64, {Id::local_timestamp, 3}},
      {avro, "local-timestamp-micros", count64, {Id::local_timestamp, 6}},
      {avro, "local-timestamp-nanos", count64, {Id::local_timestamp, 9}},

      {connect, "org.apache.kafka.connect.data.Decimal", unscaled_bytes, {Id::decimal}},
      {connect, "org.apache.kafka.connect.data.Date", count32, {Id::date}},
      {connect, "org.apache.kafka.connect.data.Time", count32, {Id::time, 3}},
      {connect, "org.apache.kafka.connect.data.Timestamp", count64, {Id::timestamp, 3}},
      {connect, "io.debezium.data.VariableScaleDecimal", scaled_record, {Id::variable_decimal}},
      {connect, "io.debezium.data.Json", text, {Id::json}},
      {connect, "io.debezium.data.Uuid", text, {Id::uuid}},
      {connect, "io.debezium.time.Date", count32, {Id::date}},
      {connect, "io.debezium.time.Time", count32, {Id::time, 3}},
      {connect, "io.debezium.time.MicroTime", count64, {Id::time, 6}},
      {connect, "io.debezium.time.NanoTime", count64, {Id::time, 9}},
      {connect, "io.debezium.time.Timestamp", count64, {Id::local_timestamp, 3}},
      {connect, "io.debezium.time.MicroTimestamp", count64, {Id::local_timestamp, 6}},
      {connect, "io.debezium.time.NanoTimestamp", count64, {Id::local_timestamp, 9}},
      {connect, "io.debezium.time.ZonedTimestamp", text, {Id::timestamp, 9}},
      {connect, "io.debezium.time.MicroDuration", count64, {Id::duration, 6}},
      {connect, "io.debezium.time.MicroDuration", number, {Id::duration, 6}},
      {connect, "io.debezium.time.NanoDuration", count64, {Id::duration, 9}},
      {connect, "io.debezium.time.Interval", text, {Id::interval, 6}},

      {connect_primitive, "int8", number, {Id::int32}},
      {connect_primitive, "int16", number, {Id::int32}},
      {connect_primitive, "int32", number, {Id::int32}},
      {connect_primitive, "int64", number, {Id::int64}},
      {connect_primitive, "float", number, {Id::float32}},
      {connect_primitive, "double", number, {Id::float64}},
      {connect_primitive, "bytes", bytes, {Id::bytes}},

      {protobuf, "confluent.type.Decimal", scaled_record, {Id::variable_decimal}},
      {protobuf, "google.protobuf.Timestamp", time_fields, {Id::timestamp, 9}},
      {protobuf, "google.protobuf.Duration", time_fields, {Id::duration, 9}},
      {protobuf, "google.type.Date", time_fields, {Id::date}},
      {protobuf, "google.type.TimeOfDay", time_fields, {Id::time, 9}},
  });
}();

}  // namespace

std::span<const SchemaType> find_schema_types(TypeNameSource source, std::string_view name) {
  const auto matches = [&](const SchemaType& each) {
    return each.source == source && each.name == name;
  };
  const auto* first = std::ranges::find_if(schema_types, matches);
  return {first, std::find_if_not(first, schema_types.end(), matches)};
}

}  // namespace penstock
