#pragma once

#include <future>
#include <vector>

#include "base/clock.h"
#include "kafka/handles.h"

namespace penstock::kafka {

// Takes a consumer out of its group within a deadline. As the close ends, the library drops the
// requests that are still queued, and their callers wait for ever. So from `run` on, the consumer
// must ask the library nothing about its group, and answer rebalances only through `answer`.
class ConsumerClose {
 public:
  explicit ConsumerClose(rd_kafka_t* consumer) : consumer_(consumer) {}

  // Serves the consumer's callbacks meanwhile.
  void run(Deadline deadline);
  // For the rebalance callback. Gives up all partitions, on a detached thread, since that call may
  // never return.
  void answer();

 private:
  rd_kafka_t* consumer_;
  std::vector<std::future<void>> answers_;
};

}  // namespace penstock::kafka
