#pragma once

#include <cstdint>
#include <limits>
#include <string>
#include <vector>

#include "base/clock.h"
#include "base/secrets.h"
#include "base/units.h"
#include "record/message.h"
#include "sink/dead_letter.h"
#include "sink/sink_settings.h"

namespace penstock {

struct RetryPolicy {
  int attempts = 5;
  Duration backoff{200};
  Duration max_backoff{30'000};
  Duration outage{600'000};
  bool dead_letter_after_outage = false;
};

// Fingerprints of the settings that decide which records a sink gets, and where they go.
struct Routing {
  std::string destination;
  // Empty for a sink without one.
  std::string when;
  std::string tombstones;
};

// Of a sink, or of a service that records wait for.
struct SinkPolicy {
  // When the write after one that starts now may start, if this one was allowed from `allowed`.
  // A lane that wakes a little late does not lower the rate.
  [[nodiscard]] TimePoint start_after(TimePoint allowed, TimePoint now) const {
    return std::max(allowed, now - std::chrono::milliseconds{5}) + write_interval;
  }

  std::string name;
  // As metrics call it: `sink`, `look_up` or `registry`.
  const char* kind = "sink";
  // As messages call it: `sink "db"`.
  std::string title = describe_component(Stage::sink, name);
  Order order = Order::partition;
  // The number of its threads. With `has_auto_concurrency`, fewer may be in use.
  size_t concurrency = 1;
  bool has_auto_concurrency = false;
  size_t batch_records = 1;
  size_t batch_bytes = MiB;
  Duration batch_wait{0};
  // How many of an item's first cells must be equal across a batch.
  size_t shared_cells = 0;
  Duration timeout{30'000};
  RetryPolicy retry;
  // The next three come from the `Sink`.
  Clock::duration write_interval{};
  bool has_checkpoints = false;
  Duration longest_staging{};
  // How often a checkpoint is moved over records that the sink does not get.
  Duration idle_interval{};
  // It skips what lies below its stored offsets, and stores its gaps.
  bool is_exactly_once = false;
  Routing routing;
};

struct DeliveryPolicy {
  std::vector<SinkPolicy> sinks;
  bool dead_letters_enabled = true;
  // The one sink writes the dead letters and the group's commits together with its data.
  bool sink_commits_offsets = false;
  // See `WriteLimits::shares_files`.
  size_t sinks_sharing_files = 0;
  size_t stop_after = std::numeric_limits<size_t>::max();
  // For the dead-letter topic.
  RetryPolicy retry;
  // The sinks are given no more than they can finish in this time.
  Duration run_ahead{5000};
  // A fingerprint of all that makes records and parts of a message: formats, steps and scripts.
  std::string steps;
  // They are hidden in the messages of dead letters.
  Secrets secrets;
};

}  // namespace penstock
