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
};

// Its `item` is the row of a COPY, if the error names one.
[[nodiscard]] Failure server_failure(const ServerError& error);

[[nodiscard]] Failure connection_failure(std::string_view message);

// For a statement that holds no record's data, with advice added to its message.
[[nodiscard]] Failure as_outage(const Failure& failure, std::string_view advice = "");

}  // namespace penstock::postgres
