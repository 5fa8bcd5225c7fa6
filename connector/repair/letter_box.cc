#include "repair/letter_box.h"

namespace penstock {

Result<LetterBox> LetterBox::open(const Plan& plan, kafka::Browser& browser) {
  auto bounds = browser.bounds(browser.partitions(plan.dead_letter_topic.name));
  if (!bounds) return std::unexpected(bounds.error());
  return LetterBox{plan.source.group, browser, std::move(bounds->first), std::move(bounds->second)};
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
    } else {
      ++omissions["that the filters leave out"];
    }
    return visited.has_value();
  });
  if (!visited) return std::unexpected(visited.error());
  if (!read) return std::unexpected(read.error());
  return omissions;
}

}  // namespace penstock
