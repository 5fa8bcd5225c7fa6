#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "record/document.h"

namespace penstock {

// Makes the JSON values that Avro's and Protobuf's types come to, within the limits of a record.
// Only decode/ uses it. Any method may throw `Refusal`, which build() catches.
class ValueBuilder {
 public:
  // `error_type` is for a payload that breaks its format's rules.
  ValueBuilder(Document& document, const char* error_type)
      : document_(document), error_type_(error_type) {}

  template <class Decode>
  static RecordResult<NodeId> build(const Decode& decode) {
    try {
      return decode();
    } catch (Refusal& refusal) {
      return std::unexpected(std::move(refusal.error));
    }
  }

  // Messages name this field from now on.
  void enter(std::string_view field) { field_ = field; }
  [[noreturn]] void refuse(std::string_view problem) const;

  // `depth` counts the containers around it.
  NodeId container(Kind kind, int depth);
  void append(NodeId container, std::string_view name, NodeId value) {
    document_.append(container, name, value);
    check_memory();
  }
  void check_memory() const;

  // Refuses what is not UTF-8.
  [[nodiscard]] std::string_view checked(std::string_view text) const;
  NodeId string(std::string_view text) { return document_.make(Kind::string, checked(text)); }
  NodeId copied(Kind kind, std::string_view text) {
    return document_.make(kind, document_.keep(text));
  }
  // NaN and the infinities become the strings that Postgres reads as such.
  NodeId real(double value);
  NodeId real(float value);
  NodeId decimal(std::string_view twos_complement, int64_t scale);

  // ISO 8601 text. `digits` is those of a second's fraction: 3, 6 or 9. What lies outside the
  // years 1 to 9999, or outside a day, stays a number.
  NodeId date(int64_t days);
  NodeId time_of_day(int64_t count, int digits);
  NodeId instant(int64_t count, int digits, bool is_utc);
  // Empty outside those years.
  [[nodiscard]] static std::string instant_text(int64_t seconds, int64_t fraction, int digits);

 private:
  struct Refusal {
    RecordError error;
  };

  Document& document_;
  const char* error_type_;
  std::string_view field_;
};

}  // namespace penstock
