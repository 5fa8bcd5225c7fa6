#pragma once

#include "kafka/topic_reader.h"
#include "repair/stored_letter.h"

namespace penstock {

// Gives the records of dead letters as they were consumed. `replay` becomes `Message::replay`. It
// has a connection of its own, so it may be used while the letters are being read.
class LetterRecords {
 public:
  explicit LetterRecords(const kafka::SourceSettings& source) : source_(source) {}

  // Null if the letter is truncated, and the source's log no longer has its record.
  Result<std::shared_ptr<Chunk>> of(const StoredLetter& letter, int32_t replay);
  // From the source's log. Null if that no longer has it.
  Result<std::shared_ptr<Chunk>> read_original(const StoredLetter& letter, int32_t replay);

 private:
  const kafka::SourceSettings& source_;
  // Made when it is first needed.
  std::unique_ptr<kafka::TopicReader> originals_;
};

}  // namespace penstock
