#pragma once

#include <map>

#include "repair/stored_letter.h"

namespace penstock {

// Counts dead letters by their cause.
class CauseCounts {
 public:
  struct Key {
    std::strong_ordering operator<=>(const Key&) const = default;

    std::string error_type;
    Stage stage = Stage::decode;
    std::string component;
    // See `subject_of_error`.
    std::string subject;
  };
  struct Count {
    uint64_t letters = 0;
    uint64_t pending = 0;
    UnixMillis latest;
    // The error message of the latest dead letter.
    std::string message;
  };

  void add(const StoredLetter& letter, bool is_pending);

  [[nodiscard]] const Count& total() const { return total_; }
  // The most frequent first.
  [[nodiscard]] std::vector<std::pair<Key, Count>> causes() const;

 private:
  std::map<Key, Count> causes_;
  Count total_;
};

}  // namespace penstock
