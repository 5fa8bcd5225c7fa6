#pragma once

#include <string_view>

#include "sink/failure.h"

namespace penstock::postgres {

// What the server said. Any part may be empty.
struct ServerError {
  std::string_view state;
  std::string_view message;
  std::string_view detail;
  std::string_view context;
  std::string_view hint;
  // The server's function that raised it, which is the same in every language.
  std::string_view routine;
};

// Its `item` is the row of a COPY, if the error names one.
[[nodiscard]] Failure server_failure(const ServerError& error);

// For the failure of a write that held one record. A smaller batch may get past a deadlock or a
// limit of the server, so those are transient, but they must not use up a record's attempts.
void spare_lone_record(Failure& failure);

[[nodiscard]] Failure connection_failure(std::string_view message);

// For a statement that holds no record's data, with advice added to its message.
[[nodiscard]] Failure as_outage(const Failure& failure, std::string_view advice = "");

}  // namespace penstock::postgres
