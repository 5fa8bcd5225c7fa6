#include <deque>

#include "kafka/producer.h"
#include "repair/replay_targets.h"

namespace penstock {
namespace {

class TopicTarget final : public ReplayTarget {
 public:
  TopicTarget(const Plan& plan, std::string topic)
      : topic_(std::move(topic)), producer_(plan.source.connection, plan.log) {}

  Result<> deliver(ReplayRound& round) override {
    std::deque<std::string> replays;
    std::deque<std::vector<Header>> headers;
    std::vector<kafka::OutgoingRecord> records;
    std::vector<ReplayRecord*> senders;
    for (auto& [partition, replay_records] : round) {
      for (auto& [offset, replay_record] : replay_records) {
        const Message& message = replay_record.message();
        auto& own = headers.emplace_back(message.headers.begin(), message.headers.end());
        // If the record fails again, its new dead letter continues this count of replays.
        own.push_back({"dlq.id", replay_record.items.front().id});
        own.push_back({"dlq.replays", replays.emplace_back(std::to_string(message.replay - 1))});
        records.push_back({topic_.empty() ? partition.topic : topic_, message.key, message.value,
                           own, topic_.empty() ? partition.number : -1});
        senders.push_back(&replay_record);
      }
    }
    const auto sent = producer_.send(records, Clock::now() + std::chrono::seconds{30});
    Result<> result;
    for (size_t i = 0; i < sent.size(); ++i) {
      senders[i]->is_done = sent[i].has_value();
      for (ReplayItem& replay_item : senders[i]->items) replay_item.result = "sent";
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

std::unique_ptr<ReplayTarget> make_topic_target(const Plan& plan, std::string topic) {
  return std::make_unique<TopicTarget>(plan, std::move(topic));
}

}  // namespace penstock
