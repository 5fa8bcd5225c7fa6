#include "repair/cause_counts.h"

#include <algorithm>

#include "base/units.h"
#include "repair/error_subject.h"

namespace penstock {

void CauseCounts::add(const StoredLetter& letter, bool is_pending) {
  constexpr size_t most_causes = 200;
  Key cause{std::string{letter.error_type}, letter.stage, std::string{letter.component},
            subject_of_error(letter.error_message)};
  // The second half is kept for other error types.
  if (causes_.size() >= most_causes / 2 && !causes_.contains(cause)) cause.subject.clear();
  if (causes_.size() >= most_causes && !causes_.contains(cause)) cause = {"other", letter.stage};
  for (Count* count : {&causes_[cause], &total_}) {
    ++count->letters;
    count->pending += is_pending ? 1 : 0;
    if (letter.failed_at < count->latest) continue;
    count->latest = letter.failed_at;
    count->message = letter.error_message.substr(0, 4 * KiB);
  }
}

std::vector<std::pair<CauseCounts::Key, CauseCounts::Count>> CauseCounts::causes() const {
  std::vector<std::pair<Key, Count>> sorted{causes_.begin(), causes_.end()};
  std::ranges::stable_sort(sorted, std::greater{},
                           [](const auto& each) { return each.second.letters; });
  return sorted;
}

}  // namespace penstock
