#pragma once

#include <map>
#include <string>
#include <string_view>

#include "postgres/connection.h"

namespace penstock::postgres {

// Postgres drops a text's offset or zone when it reads a type without one. Only the server knows
// all the spellings that it takes, so it is asked to move such texts to UTC first: convert the
// values, call `resolve`, and convert them again if it returns true.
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
