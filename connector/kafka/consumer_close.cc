#include "kafka/consumer_close.h"

#include <algorithm>
#include <stdexcept>

#include "base/resources.h"

namespace penstock::kafka {

void ConsumerClose::run(Deadline deadline) {
  const Queue closing{rd_kafka_queue_new(consumer_)};
  if (const KafkaError error{rd_kafka_consumer_close_queue(consumer_, closing.get())}) return;
  while (rd_kafka_consumer_closed(consumer_) == 0 && Clock::now() < deadline)
    rd_kafka_queue_poll_callback(closing.get(), 5);
  // If an unassign takes longer, the library has dropped its request, and its thread will not touch
  // the consumer again.
  deadline = std::min(deadline, Clock::now() + std::chrono::seconds{1});
  for (const auto& answer : answers_) answer.wait_until(deadline);
}

void ConsumerClose::answer() {
  // While the consumer closes, the library accepts this call under every rebalance protocol.
  const auto unassign = [consumer = consumer_] { rd_kafka_assign(consumer, nullptr); };
  try {
    answers_.push_back(run_detached(unassign));
  } catch (const std::runtime_error&) {
    unassign();
  }
}

}  // namespace penstock::kafka
