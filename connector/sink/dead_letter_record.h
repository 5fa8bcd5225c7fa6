#pragma once

#include <string>
#include <utility>
#include <vector>

#include "kafka/producer.h"
#include "sink/dead_letter.h"

namespace penstock {

// A dead letter as a Kafka record: the original as it was consumed, with the `dlq.*` headers.
// It points into the letter's message.
class DeadLetterRecord {
 public:
  DeadLetterRecord(const DeadLetter& letter, const Sender& sender);
  DeadLetterRecord(const DeadLetterRecord&) = delete;
  DeadLetterRecord& operator=(const DeadLetterRecord&) = delete;

  [[nodiscard]] kafka::OutgoingRecord record(std::string_view topic) const {
    return {topic, key_, value_, headers_};
  }

  // Makes it a pointer to the original. Returns false if there is nothing more to leave out.
  bool shrink();

 private:
  std::vector<std::pair<std::string, std::string>> own_headers_;
  NullableBytes key_;
  NullableBytes value_;
  std::vector<Header> headers_;
  size_t original_headers_ = 0;
  bool is_truncated_ = false;
};

}  // namespace penstock
