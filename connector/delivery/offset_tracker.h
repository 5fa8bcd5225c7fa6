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
    slots_.push_back({offset});
    ++unfinished_;
    return first_ticket_ + slots_.size() - 1;
  }

  // Call once for each ticket.
  void finish(Ticket ticket) {
    slots_[ticket - first_ticket_].finished = true;
    --unfinished_;
    for (; !slots_.empty() && slots_.front().finished; ++first_ticket_) slots_.pop_front();
  }

  [[nodiscard]] std::optional<Offset> lowest_unfinished() const {
    return slots_.empty() ? std::nullopt : std::optional{slots_.front().offset};
  }

  // Of the items that were tracked after an unfinished one.
  [[nodiscard]] std::optional<Offset> lowest_unfinished_after(Ticket ticket) const {
    for (size_t i = ticket - first_ticket_ + 1; i < slots_.size(); ++i) {
      if (!slots_[i].finished) return slots_[i].offset;
    }
    return std::nullopt;
  }

  [[nodiscard]] size_t unfinished() const { return unfinished_; }

 private:
  struct Slot {
    Offset offset = 0;
    bool finished = false;
  };

  std::deque<Slot> slots_;
  Ticket first_ticket_ = 0;
  size_t unfinished_ = 0;
};

}  // namespace penstock
