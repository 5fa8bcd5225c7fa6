#include "runtime/dead_letter_topic.h"

#include <algorithm>
#include <array>
#include <deque>

#include "kafka/producer.h"
#include "sink/dead_letter_record.h"

namespace penstock {
namespace {

class TopicWriter final : public DeadLetterWriter {
 public:
  explicit TopicWriter(const Plan& plan)
      : topic_(plan.dead_letter_topic),
        sender_(plan.sender()),
        producer_(plan.source.connection, plan.log) {}

  Result<> open() { return producer_.open(); }

  // Most pipelines never write a dead letter, and an idle client costs threads and processor time.
  SinkResult<> prepare(Deadline deadline) override {
    auto ready = ensure_topic(deadline);
    producer_.close();
    return ready;
  }

  std::vector<SinkResult<>> write(std::span<const DeadLetter* const> letters,
                                  Deadline deadline) override {
    if (const auto ready = ensure_topic(deadline); !ready) return {letters.size(), ready};
    std::deque<DeadLetterRecord> letter_records;
    std::vector<kafka::OutgoingRecord> records;
    records.reserve(letters.size());
    for (const DeadLetter* letter : letters)
      records.push_back(letter_records.emplace_back(*letter, sender_).record(topic_.name));

    auto sent = producer_.send(records, deadline);
    std::vector<SinkResult<>> results(letters.size());
    for (size_t i = 0; i < letters.size(); ++i) {
      // First alone and whole, since the batch may have been what was too large.
      for (bool tries = letters.size() > 1;
           !sent[i] && sent[i].error().kind == kafka::SendError::Kind::too_large &&
           (tries || letter_records[i].shrink());
           tries = false) {
        sent[i] =
            producer_.send(std::array{letter_records[i].record(topic_.name)}, deadline).front();
      }
      if (sent[i]) continue;
      is_known_ = false;
      results[i] = down(sent[i].error().message);
    }
    return results;
  }

 private:
  SinkResult<> ensure_topic(Deadline deadline) {
    if (is_known_) return {};
    if (const auto ready = producer_.prepare_dead_letters(topic_, deadline); !ready)
      return down(ready.error());
    is_known_ = true;
    return {};
  }

  [[nodiscard]] std::unexpected<Failure> down(const std::string& reason) const {
    return std::unexpected(
        Failure::down("dead_letter_topic", fmt::format(R"("{}": {})", topic_.name, reason)));
  }

  kafka::DeadLetterTopic topic_;
  Sender sender_;
  kafka::Producer producer_;
  bool is_known_ = false;
};

}  // namespace

Result<std::unique_ptr<DeadLetterWriter>> open_dead_letter_topic(const Plan& plan) {
  if (!plan.delivery.dead_letters_enabled) return nullptr;
  auto writer = std::make_unique<TopicWriter>(plan);
  if (auto opened = writer->open(); !opened) return std::unexpected(opened.error());
  return writer;
}

}  // namespace penstock
