#include "runtime/dead_letter_topic.h"

#include <algorithm>
#include <array>
#include <deque>

#include "base/files.h"
#include "kafka/producer.h"

namespace penstock {
namespace {

// A letter with the headers that its record points to.
struct Envelope {
  Envelope(const DeadLetter& letter, const Sender& sender)
      : own_headers(dead_letter_headers(letter, sender, wall_time())),
        key(letter.message->key),
        value(letter.message->value) {
    std::ranges::copy_if(letter.message->headers, std::back_inserter(headers),
                         [](const Header& header) { return !header.name.starts_with("dlq."); });
    original_headers = headers.size();
    for (const auto& [name, text] : own_headers) headers.push_back({name, text});
  }

  [[nodiscard]] kafka::OutgoingRecord record() const { return {key, value, headers}; }

  // Makes it a pointer to the original. Returns false if there is nothing more to leave out.
  bool shrink() {
    if (!std::exchange(is_truncated, true)) {
      headers.push_back({"dlq.truncated", "true"});
      for (NullableBytes* bytes : {&key, &value}) {
        if (*bytes) *bytes = (*bytes)->substr(0, KiB);
      }
      return true;
    }
    headers.erase(headers.begin(), headers.begin() + static_cast<ptrdiff_t>(original_headers));
    return std::exchange(original_headers, 0) > 0;
  }

  std::vector<std::pair<std::string, std::string>> own_headers;
  NullableBytes key;
  NullableBytes value;
  std::vector<Header> headers;
  size_t original_headers = 0;
  bool is_truncated = false;
};

class TopicWriter final : public DeadLetterWriter {
 public:
  explicit TopicWriter(const Plan& plan)
      : topic_(plan.dead_letter_topic),
        sender_{plan.source.group, plan.name, host_name()},
        producer_(plan.source.connection) {}

  Result<> open() { return producer_.open(); }

  SinkResult<> prepare(Deadline deadline) override {
    if (is_known_) return {};
    const auto exists = producer_.has_topic(topic_.name, deadline);
    if (!exists) return down(exists.error());
    if (!*exists && !topic_.create)
      return down("it does not exist; create it, or set dead_letter.create: true");
    if (!*exists) {
      // A letter is larger than its record, which may have been at its own topic's limit.
      const auto created = producer_.create_topic(
          {.name = topic_.name,
           .config = {{"retention.ms", std::to_string(topic_.retention.count())},
                      {"cleanup.policy", "delete"},
                      {"max.message.bytes", std::to_string(8 * MiB)}}},
          deadline);
      if (!created)
        return down(fmt::format("cannot create it: {}; create it by hand, or set dead_letter.topic",
                                created.error()));
      log::info(R"(created the dead-letter topic "{}")", topic_.name);
    }
    is_known_ = true;
    return {};
  }

  std::vector<SinkResult<>> write(std::span<const DeadLetter* const> letters,
                                  Deadline deadline) override {
    if (const auto ready = prepare(deadline); !ready) return {letters.size(), ready};
    std::deque<Envelope> envelopes;
    std::vector<kafka::OutgoingRecord> records;
    records.reserve(letters.size());
    for (const DeadLetter* letter : letters)
      records.push_back(envelopes.emplace_back(*letter, sender_).record());

    auto sent = producer_.send(topic_.name, records, deadline);
    std::vector<SinkResult<>> results(letters.size());
    for (size_t i = 0; i < letters.size(); ++i) {
      // First alone and whole, since the batch may have been what was too large.
      for (bool tries = letters.size() > 1;
           !sent[i] && sent[i].error().is_too_large && (tries || envelopes[i].shrink());
           tries = false) {
        sent[i] = producer_.send(topic_.name, std::array{envelopes[i].record()}, deadline).front();
      }
      if (sent[i]) continue;
      is_known_ = false;
      results[i] = down(sent[i].error().message);
    }
    return results;
  }

 private:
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
