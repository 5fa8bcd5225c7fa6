#pragma once

#include <cstdint>
#include <limits>
#include <string>
#include <vector>

#include "base/clock.h"
#include "base/units.h"

namespace penstock {

enum class Order : uint8_t { partition, key, none };

struct RetryPolicy {
  int attempts = 5;
  Duration backoff{200};
  Duration max_backoff{30'000};
  Duration outage{600'000};
  bool dead_letter_after_outage = false;
};

struct SinkPolicy {
  std::string name;
  Order order = Order::partition;
  size_t concurrency = 1;
  size_t batch_records = 1;
  size_t batch_bytes = MiB;
  Duration batch_wait{0};
  // How many of an item's first cells must be equal across a batch.
  size_t shared_cells = 0;
  Duration timeout{30'000};
  RetryPolicy retry;
};

struct DeliveryPolicy {
  std::vector<SinkPolicy> sinks;
  bool dead_letters_enabled = true;
  size_t stop_after = std::numeric_limits<size_t>::max();
  // For the dead-letter topic.
  RetryPolicy retry;
  // The sinks are given no more than they can finish in this time.
  Duration run_ahead{5000};
};

}  // namespace penstock
