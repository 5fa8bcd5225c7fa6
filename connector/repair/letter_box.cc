#include "repair/letter_box.h"

#include <algorithm>

namespace penstock {

Result<LetterBox> LetterBox::open(const Plan& plan, kafka::Browser& browser) {
  const auto partitions = browser.partitions(plan.dead_letter_topic.name);
  auto beginnings = browser.beginnings(partitions);
  auto ends = beginnings ? browser.ends(partitions) : beginnings;
  if (!ends) return std::unexpected(ends.error());
  return LetterBox{plan.source.group, browser, std::move(*beginnings), std::move(*ends)};
}

Result<Omissions> LetterBox::read(const LetterFilter& filter,
                                  const std::function<Result<>(const StoredLetter&)>& visit) const {
  Omissions omissions;
  Result<> visited;
  const auto read = browser_->read(from_, until_, [&](const Message& message) {
    const auto letter = StoredLetter::read(message);
    if (!letter || letter->group != group_) {
      ++omissions[letter ? "of another group" : letter.error()];
    } else if (filter.matches(*letter)) {
      visited = visit(*letter);
    }
    return visited.has_value();
  });
  if (!visited) return std::unexpected(visited.error());
  if (!read) return std::unexpected(read.error());
  return omissions;
}

void Tally::add(const StoredLetter& letter, bool is_pending) {
  constexpr size_t most_causes = 200;
  Cause cause{std::string{letter.error_type}, letter.stage, std::string{letter.component}};
  if (causes_.size() >= most_causes && !causes_.contains(cause)) cause = {"other", letter.stage};
  for (Count* count : {&causes_[cause], &total_}) {
    ++count->letters;
    count->pending += is_pending ? 1 : 0;
    if (letter.failed_at < count->latest) continue;
    count->latest = letter.failed_at;
    count->message = letter.error_message.substr(0, 4 * KiB);
  }
}

std::vector<std::pair<Cause, Tally::Count>> Tally::causes() const {
  std::vector<std::pair<Cause, Count>> sorted{causes_.begin(), causes_.end()};
  std::ranges::stable_sort(sorted, std::greater{},
                           [](const auto& each) { return each.second.letters; });
  return sorted;
}

}  // namespace penstock
