#pragma once

#include <string>
#include <vector>

#include "base/clock.h"
#include "base/result.h"
#include "record/message.h"
#include "sink/dead_letter.h"

namespace penstock {

// A dead letter as it is read back from its topic. Its views point into the message, which must
// outlive it.
struct StoredLetter {
  // Fails for a record that is no dead letter, or is one of a later version.
  [[nodiscard]] static Result<StoredLetter> read(const Message& message);

  // See `record_id`.
  [[nodiscard]] std::string record(bool with_part = true) const;
  // The one sink that lacks the record, or empty if all do.
  [[nodiscard]] std::string_view lacking_sink() const;

  const Message* message = nullptr;
  std::string_view id;
  std::string_view group;
  Partition partition;
  Offset offset = 0;
  int64_t timestamp = 0;
  std::string_view part;
  Stage stage = Stage::decode;
  std::string_view component;
  std::string_view error_type;
  std::string_view error_message;
  std::string_view only_sink;
  UnixMillis failed_at;
  // Earlier than `failed_at` if this letter comes from a replay that failed.
  UnixMillis first_failed_at;
  int32_t replays = 0;
  // See `Message::restore`.
  uint32_t restore = 0;
  bool is_truncated = false;
};

// An empty list matches every letter.
struct LetterFilter {
  [[nodiscard]] bool matches(const StoredLetter& letter) const;
  // The filter as command-line flags.
  [[nodiscard]] std::string str() const;

  std::vector<std::string> error_types;
  std::vector<std::string> stages;
  std::vector<std::string> sinks;
  std::vector<std::string> ids;
  // As `StoredLetter::record` gives them. A split record stands for its parts too.
  std::vector<std::string> records;
  // A part of the error message.
  std::string message;
  std::optional<UnixMillis> since;
  // The first time that is left out.
  std::optional<UnixMillis> until;
};

}  // namespace penstock
