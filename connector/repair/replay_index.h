#pragma once

#include <vector>

#include "repair/stored_letter.h"

namespace penstock {

// What is known of each failure, in 16 bytes, so that a million fit in memory. A crash can repeat a
// dead letter, and a failed replay writes a new one. So one failure may have several letters, all
// with the same id. Not thread-safe.
class ReplayIndex {
 public:
  struct Entry {
    // Extends the entry to cover a letter with this replay count and failure time.
    void cover(int64_t letter_replays, UnixMillis letter_failed_at);
    [[nodiscard]] bool covers(const StoredLetter& letter) const;
    [[nodiscard]] UnixMillis failed_until() const { return UnixMillis{Duration{failed_at}}; }

    uint64_t hash = 0;
    uint64_t failed_at : 46 = 0;
    uint64_t replays : 14 = 0;
    // A replay has delivered the record to the pipeline's sinks, and it has not failed since.
    bool is_delivered : 1 = false;
    // The last replay left it out, since a later record has replaced its row.
    bool is_superseded : 1 = false;
    // Its last event is a discard.
    bool is_discarded : 1 = false;
    // This replay has yet to send the record.
    bool is_due : 1 = false;
  };

  explicit ReplayIndex(size_t most_bytes) : room_(most_bytes / sizeof(Entry)) {}

  // `timestamp` is the record's. It keeps apart records that have the same id because their topic
  // was recreated. The returned pointer is valid until the next entry is added.
  [[nodiscard]] Entry* find(std::string_view id, int64_t timestamp);
  [[nodiscard]] Result<Entry*> find_or_add(std::string_view id, int64_t timestamp);

  [[nodiscard]] bool covers(const StoredLetter& letter) {
    const Entry* entry = find(letter.id, letter.timestamp);
    return entry != nullptr && entry->covers(letter);
  }
  // `pending`, `replayed`, `superseded` or `discarded`.
  [[nodiscard]] std::string_view state_of(const StoredLetter& letter);

 private:
  size_t room_;
  // Each shard is sorted by hash, and is short enough for cheap inserts.
  std::vector<std::vector<Entry>> shards_{8192};
};

}  // namespace penstock
