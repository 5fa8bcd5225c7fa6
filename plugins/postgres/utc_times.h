#pragma once

#include <map>
#include <string>
#include <string_view>

#include "postgres/connection.h"

namespace penstock::postgres {

// Postgres ignores the offset or zone in a text when it reads a type without time zone. Only the
// server knows all the spellings that it accepts, so it is asked to convert such texts to UTC
// first. The caller converts the values, calls `resolve`, and converts them again if that returns
// true.
class UtcTimes {
 public:
  enum class Type : uint8_t { time, timestamp, timestamp_array };

  // The text in UTC, valid until `clear`. Before `resolve`, the text itself.
  [[nodiscard]] std::string_view look_up(Type type, std::string_view text);

  // Within a transaction. Returns whether there was any text to ask about.
  [[nodiscard]] SinkResult<bool> resolve(Connection& connection, Deadline deadline);

  void clear() { texts_.clear(); }

 private:
  std::map<std::pair<Type, std::string>, std::string> texts_;
};

}  // namespace penstock::postgres
