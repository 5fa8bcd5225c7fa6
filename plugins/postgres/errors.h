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
  // The server's C function that raised the error. Unlike the message, it is never translated.
  std::string_view routine;
};

// The failure's `item` is the row of a COPY, if the error names one.
[[nodiscard]] Failure server_failure(const ServerError& error);

// Adjusts the failure of a write that held one record. A deadlock or a limit of the server is
// transient, since a smaller batch may get past it, but it must not use up a record's attempts.
void spare_lone_record(Failure& failure);

[[nodiscard]] Failure connection_failure(std::string_view message);

// Makes the failure an outage, for a statement that holds no record's data. `advice` is added to
// the message if the error came from the server.
[[nodiscard]] Failure as_outage(const Failure& failure, std::string_view advice = "");

}  // namespace penstock::postgres
