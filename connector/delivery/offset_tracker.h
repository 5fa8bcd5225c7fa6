#pragma once

#include <cstdint>
#include <deque>
#include <optional>

#include "record/message.h"

namespace penstock {

// Knows the lowest offset that one sink has not finished, in one assignment of one partition.
// Items finish in any order. Not thread-safe.
class OffsetTracker {
 public:
  using Ticket = uint64_t;

  // Requires an offset no lower than the last. Gaps are fine, and a split record repeats one.
  Ticket track(Offset offset) {
    entries_.push_back({offset});
    ++unfinished_;
    return first_ticket_ + entries_.size() - 1;
  }

  // Call once for each ticket.
  void finish(Ticket ticket) {
    entries_[ticket - first_ticket_].finished = true;
    --unfinished_;
    for (; !entries_.empty() && entries_.front().finished; ++first_ticket_) entries_.pop_front();
  }

  [[nodiscard]] std::optional<Offset> lowest_unfinished() const {
    return entries_.empty() ? std::nullopt : std::optional{entries_.front().offset};
  }

  // Of the items that were tracked after an unfinished one.
  [[nodiscard]] std::optional<Offset> lowest_unfinished_after(Ticket ticket) const {
    for (size_t i = ticket - first_ticket_ + 1; i < entries_.size(); ++i) {
      if (!entries_[i].finished) return entries_[i].offset;
    }
    return std::nullopt;
  }

  [[nodiscard]] size_t unfinished() const { return unfinished_; }

 private:
  struct Entry {
    Offset offset = 0;
    bool finished = false;
  };

  std::deque<Entry> entries_;
  Ticket first_ticket_ = 0;
  size_t unfinished_ = 0;
};

}  // namespace penstock
