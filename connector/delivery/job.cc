#include "delivery/job.h"

#include <unordered_set>

namespace penstock {

void Job::next_piece() {
  pieces_.pop_back();
  attempts_.tries = attempts_.counted_failures = attempts_.overloads = 0;
  suspect_.reset();
  was_in_doubt_ = is_remainder_ = false;
}

void Job::narrow(Piece entries) {
  next_piece();
  if (!entries.empty()) pieces_.push_back(std::move(entries));
}

void Job::make_batch() {
  batch_.clear();
  for (const QueuedItem* entry : piece()) {
    if (!entry->is_marker()) batch_.push_back(entry->item);
  }
}

bool Job::is_single(bool by_record) const {
  return piece().size() == 1 ||
         (by_record && piece().front()->item->message == piece().back()->item->message);
}

void Job::split(std::optional<size_t> culprit, bool by_record) {
  const Piece whole = std::move(pieces_.back());
  next_piece();
  const size_t size = whole.size();
  const auto parts_record = [&](size_t cut) {
    return by_record && cut > 0 && cut < size &&
           whole[cut - 1]->item->message == whole[cut]->item->message;
  };
  const auto up = [&](size_t cut) {
    while (parts_record(cut)) ++cut;
    return cut;
  };
  const auto down = [&](size_t cut) {
    while (parts_record(cut)) --cut;
    return cut;
  };
  std::vector<size_t> cuts{size, up(size / 2), down(size / 2), 0};
  // What follows the culprit is halved too, or each of many would send all the rest again.
  if (culprit && *culprit < size)
    cuts = {size, up((*culprit + 1 + size) / 2), up(*culprit + 1), down(*culprit), 0};
  for (size_t i = 1; i < cuts.size(); ++i) {
    const auto part = std::span{whole}.subspan(cuts[i], cuts[i - 1] - cuts[i]);
    if (!part.empty()) pieces_.emplace_back(part.begin(), part.end());
  }
}

Job Job::detach_independent(Order order) {
  Job rest;
  if (pieces_.size() == 1) return rest;
  std::unordered_set<const OrderedQueue*> blocked;
  if (order != Order::none) {
    for (const QueuedItem* entry : piece()) blocked.insert(entry->queue);
  }
  for (Piece& later : std::span{pieces_}.first(pieces_.size() - 1)) {
    const auto free = std::ranges::stable_partition(
        later, [&](const QueuedItem* entry) { return blocked.contains(entry->queue); });
    if (!free.empty()) rest.pieces_.emplace_back(free.begin(), free.end());
    later.erase(free.begin(), free.end());
  }
  std::erase_if(pieces_, [](const Piece& each) { return each.empty(); });
  return rest;
}

Job::Piece Job::remove_unsendable(bool from_all_pieces) {
  Piece removed;
  for (size_t i = pieces_.size(); i-- > 0;) {
    std::erase_if(pieces_[i], [&](QueuedItem* entry) {
      if (state_of(*entry).may_send(entry->offset)) return false;
      removed.push_back(entry);
      return true;
    });
    if (!pieces_[i].empty() && !from_all_pieces) break;
  }
  if (!done() && piece().empty()) next_piece();
  std::erase_if(pieces_, [](const Piece& each) { return each.empty(); });
  return removed;
}

}  // namespace penstock
