#include <deque>

#include "kafka/producer.h"
#include "repair/couriers.h"

namespace penstock {
namespace {

class TopicCourier final : public Courier {
 public:
  TopicCourier(const Plan& plan, std::string topic)
      : topic_(std::move(topic)), producer_(plan.source.connection) {}

  Result<> deliver(Round& round) override {
    std::deque<std::string> replays;
    std::deque<std::vector<Header>> headers;
    std::vector<kafka::OutgoingRecord> records;
    std::vector<Task*> senders;
    for (auto& [partition, tasks] : round) {
      for (auto& [offset, task] : tasks) {
        const Message& message = task.message();
        auto& own = headers.emplace_back(message.headers.begin(), message.headers.end());
        // If it fails again, its dead letter counts on from here.
        own.push_back({"dlq.id", task.errands.front().id});
        own.push_back({"dlq.replays", replays.emplace_back(std::to_string(message.replay - 1))});
        records.push_back({topic_.empty() ? partition.topic : topic_, message.key, message.value,
                           own, topic_.empty() ? partition.number : -1});
        senders.push_back(&task);
      }
    }
    const auto sent = producer_.send(records, Clock::now() + std::chrono::seconds{30});
    Result<> result;
    for (size_t i = 0; i < sent.size(); ++i) {
      senders[i]->is_done = sent[i].has_value();
      for (Errand& errand : senders[i]->errands) errand.result = "sent";
      if (!sent[i] && result) {
        result =
            fail(R"(cannot send record {} to topic "{}": {})", record_id(senders[i]->message(), ""),
                 records[i].topic, sent[i].error().message);
      }
    }
    return result;
  }

 private:
  std::string topic_;
  kafka::Producer producer_;
};

}  // namespace

std::unique_ptr<Courier> make_topic_courier(const Plan& plan, std::string topic) {
  return std::make_unique<TopicCourier>(plan, std::move(topic));
}

}  // namespace penstock
