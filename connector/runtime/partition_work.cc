#include "runtime/partition_work.h"

#include <algorithm>

namespace penstock {

void PartitionWork::note_answer() {
  for (Entry& entry : slices_) entry.has_news = true;
}

std::optional<size_t> PartitionWork::find_next() const {
  const bool gets_arrivals = most_slices_ == 1 && !arrivals_.empty();
  for (size_t i = 0; i < slices_.size(); ++i) {
    const auto& [slice, is_taken, has_news] = slices_[i];
    if (is_taken) continue;
    if (slice->held ? i == 0 : has_news || gets_arrivals || !slice->backlog.is_blocked()) return i;
  }
  if (arrivals_.empty() || slices_.size() >= most_slices_) return std::nullopt;
  return slices_.size();
}

PartitionWork::Next PartitionWork::next() const {
  const auto position = find_next();
  if (!position) return Next::nothing;
  if (*position > 0) return Next::process_later;
  return !slices_.empty() && slices_.front().slice->held ? Next::hand_on : Next::process_first;
}

PartitionWork::Turn PartitionWork::take() {
  const size_t position = find_next().value();
  const bool is_new = position == slices_.size();
  if (is_new)
    slices_.push_back({std::make_shared<Slice>(PartitionBacklog{wake_, waiting_memory_})});
  Entry& entry = slices_[position];
  for (size_t count = most_slices_ == 1 ? arrivals_.size() : is_new ? 1 : 0; count > 0; --count) {
    entry.slice->backlog.add(std::move(arrivals_.front()));
    arrivals_.pop_front();
  }
  entry.is_taken = true;
  // A turn that only hands on does not look at the answers.
  if (!entry.slice->held) entry.has_news = false;
  return {entry.slice, position == 0};
}

void PartitionWork::give_back(const Slice& slice) {
  const auto entry =
      std::ranges::find_if(slices_, [&](const Entry& each) { return each.slice.get() == &slice; });
  entry->is_taken = false;
  if (slice.backlog.is_empty() && !slice.held) slices_.erase(entry);
}

}  // namespace penstock
