#pragma once

#include <cstdint>
#include <expected>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/clock.h"
#include "base/result.h"

namespace penstock {

enum class Verdict : uint8_t {
  rejected,     // a record is at fault, and always will be
  transient,    // another try may work
  unavailable,  // the sink is down or set up wrong
  fatal,        // another try would prove nothing, as after a failed sync
  stale,        // a checkpoint is not as the writer last saw it
};

struct Item;

// An item that its sink will never take, whatever becomes of the rest of its batch.
struct Refusal {
  const Item* item = nullptr;
  RecordError error;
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
  // The destination has refused it for its load, so fewer requests at a time may get through.
  bool is_overload = false;
  // The write may have worked. It is sent again unchanged, so the receiver can spot the duplicate.
  bool is_in_doubt = false;
  // For a rejection that another partition's record may cure. The record is tried again for this
  // long before it becomes a dead letter, and only the records behind it wait.
  std::optional<Duration> retry_for;
  // For a rejection. These become dead letters at once, and the rest of the batch is written again.
  std::vector<Refusal> refused;

  static Failure rejected(std::string type, std::string message) {
    return {Verdict::rejected, std::move(type), std::move(message)};
  }
  static Failure of_item(size_t item, RecordError error) {
    return {Verdict::rejected, std::move(error.type), std::move(error.message), item};
  }
  static Failure stale() { return {Verdict::stale}; }
  // The sink is down for every record alike.
  static Failure down(std::string type, std::string message) {
    return {.type = std::move(type), .message = std::move(message), .blameless = true};
  }
};

// The batch is durable, but for the items that failed.
struct Written {
  // Requires failures that name their items in the same batch.
  void add(Written part) {
    for (Failure& failure : part.failed) failed.push_back(std::move(failure));
    ignored_fields += part.ignored_fields;
  }

  // Each names its item. Those that are not rejected are tried again.
  std::vector<Failure> failed;
  // Fields that were left out, since the sink has no place for them.
  uint64_t ignored_fields = 0;
};

using WriteResult = std::expected<Written, Failure>;

template <class T = void>
using SinkResult = std::expected<T, Failure>;

}  // namespace penstock
