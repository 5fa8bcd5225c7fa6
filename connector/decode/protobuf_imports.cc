#include "decode/protobuf_imports.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

namespace penstock::protobuf {
namespace {

using Names = std::initializer_list<std::string_view>;

// The fields are numbered in order.
std::string numbered(int number, Names members) {
  std::string text;
  for (const std::string_view member : members) text += fmt::format("{} = {}; ", member, number++);
  return text;
}

std::string message(std::string_view name, Names fields, std::string_view more = "") {
  return fmt::format("message {} {{ {}{} }} ", name, numbered(1, fields), more);
}

std::string enumeration(std::string_view name, Names values) {
  return fmt::format("enum {} {{ {} }} ", name, numbered(0, values));
}

std::string oneof(std::string_view name, int first, Names fields) {
  return fmt::format("oneof {} {{ {} }} ", name, numbered(first, fields));
}

std::string well_known(std::string_view file) {
  return fmt::format(R"(import "google/protobuf/{}.proto"; )", file);
}

// A file's package is its folder.
const std::map<std::string, std::string>& definitions() {
  static const std::map<std::string, std::string> files{
      {"confluent/type/decimal.proto",
       message("Decimal", {"bytes value", "uint32 precision", "int32 scale"})},
      {"confluent/type/variant.proto", message("Variant", {"bytes metadata", "bytes value"})},
      {"confluent/types/decimal.proto", R"(import public "confluent/type/decimal.proto";)"},
      {"google/type/calendar_period.proto",
       enumeration("CalendarPeriod", {"CALENDAR_PERIOD_UNSPECIFIED", "DAY", "WEEK", "FORTNIGHT",
                                      "MONTH", "QUARTER", "HALF", "YEAR"})},
      {"google/type/color.proto",
       well_known("wrappers") + message("Color", {"float red", "float green", "float blue",
                                                  "google.protobuf.FloatValue alpha"})},
      {"google/type/date.proto", message("Date", {"int32 year", "int32 month", "int32 day"})},
      {"google/type/datetime.proto",
       well_known("duration") +
           message("DateTime",
                   {"int32 year", "int32 month", "int32 day", "int32 hours", "int32 minutes",
                    "int32 seconds", "int32 nanos"},
                   oneof("time_offset", 8,
                         {"google.protobuf.Duration utc_offset", "TimeZone time_zone"})) +
           message("TimeZone", {"string id", "string version"})},
      {"google/type/dayofweek.proto",
       enumeration("DayOfWeek", {"DAY_OF_WEEK_UNSPECIFIED", "MONDAY", "TUESDAY", "WEDNESDAY",
                                 "THURSDAY", "FRIDAY", "SATURDAY", "SUNDAY"})},
      {"google/type/decimal.proto", message("Decimal", {"string value"})},
      {"google/type/expr.proto", message("Expr", {"string expression", "string title",
                                                  "string description", "string location"})},
      {"google/type/fraction.proto", message("Fraction", {"int64 numerator", "int64 denominator"})},
      {"google/type/interval.proto",
       well_known("timestamp") + message("Interval", {"google.protobuf.Timestamp start_time",
                                                      "google.protobuf.Timestamp end_time"})},
      {"google/type/latlng.proto", message("LatLng", {"double latitude", "double longitude"})},
      {"google/type/localized_text.proto",
       message("LocalizedText", {"string text", "string language_code"})},
      {"google/type/money.proto",
       message("Money", {"string currency_code", "int64 units", "int32 nanos"})},
      {"google/type/month.proto",
       enumeration("Month",
                   {"MONTH_UNSPECIFIED", "JANUARY", "FEBRUARY", "MARCH", "APRIL", "MAY", "JUNE",
                    "JULY", "AUGUST", "SEPTEMBER", "OCTOBER", "NOVEMBER", "DECEMBER"})},
      {"google/type/phone_number.proto",
       message("PhoneNumber", {},
               oneof("kind", 1, {"string e164_number", "ShortCode short_code"}) +
                   numbered(3, {"string extension"}) +
                   message("ShortCode", {"string region_code", "string number"}))},
      {"google/type/postal_address.proto",
       message("PostalAddress",
               {"int32 revision", "string region_code", "string language_code",
                "string postal_code", "string sorting_code", "string administrative_area",
                "string locality", "string sublocality", "repeated string address_lines",
                "repeated string recipients", "string organization"})},
      {"google/type/quaternion.proto",
       message("Quaternion", {"double x", "double y", "double z", "double w"})},
      {"google/type/timeofday.proto",
       message("TimeOfDay", {"int32 hours", "int32 minutes", "int32 seconds", "int32 nanos"})}};
  return files;
}

}  // namespace

std::optional<std::string> built_in_import(const std::string& name) {
  const auto found = definitions().find(name);
  if (found == definitions().end()) return std::nullopt;
  std::string package = name.substr(0, name.rfind('/'));
  std::ranges::replace(package, '/', '.');
  return fmt::format(R"(syntax = "proto3"; package {}; {})", package, found->second);
}

}  // namespace penstock::protobuf
