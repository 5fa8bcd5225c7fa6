#pragma once

#include <cstdint>
#include <expected>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/clock.h"

namespace penstock {

enum class Verdict : uint8_t {
  rejected,     // a record is at fault, and always will be
  transient,    // another try may work
  unavailable,  // the sink is down or set up wrong
  fatal,        // another try would prove nothing, as after a failed sync
};

// Why a write failed. None of the batch counts as written.
struct Failure {
  Verdict verdict = Verdict::unavailable;
  // Short and stable: it becomes `dlq.error.type`.
  std::string type;
  // The cause and the remedy. The runtime adds the sink's name and the consequence.
  std::string message;
  // The batch's item at fault, if the sink can tell.
  std::optional<size_t> item;
  // How long the sink asked to be left alone.
  std::optional<Duration> wait;
  // No record can be the cause, as when there is no connection.
  bool blameless = false;

  static Failure rejected(std::string type, std::string message) {
    return {Verdict::rejected, std::move(type), std::move(message)};
  }
  // The sink is down for every record alike.
  static Failure down(std::string type, std::string message) {
    return {.type = std::move(type), .message = std::move(message), .blameless = true};
  }
};

// The batch is durable, but for the items rejected here. Each of these names its item.
struct Written {
  std::vector<Failure> rejected;
};

using WriteResult = std::expected<Written, Failure>;

template <class T = void>
using SinkResult = std::expected<T, Failure>;

}  // namespace penstock
