#include "sink/gaps.h"

#include <algorithm>

namespace penstock {

GapList::GapList(GapsOrigin origin, std::vector<Gap> gaps) : origin_(origin) {
  for (Gap& gap : gaps) {
    if (gap.end == gap.first + 1) {
      records_.emplace(gap.first, std::move(gap.part));
    } else {
      ranges_.push_back(std::move(gap));
    }
  }
}

template <class Lacks>
bool GapList::has(const Message& message, const Lacks& lacks) const {
  const Offset offset = message.offset;
  if (message.restore != 0 || offset < origin_.offset ||
      message.first_failed_at < origin_.time.time_since_epoch().count())
    return false;
  const auto [first, last] = records_.equal_range(offset);
  return std::none_of(first, last, [&](const auto& gap) { return lacks(gap.second); }) &&
         std::ranges::none_of(
             ranges_, [&](const Gap& gap) { return gap.first <= offset && offset < gap.end; });
}

bool GapList::has_any_of(const Message& message, std::string_view part) const {
  return has(message, [&](std::string_view gap) { return is_within(part, gap); });
}

bool GapList::has_all_of(const Message& message, std::string_view part) const {
  return has(message,
             [&](std::string_view gap) { return is_within(part, gap) || is_within(gap, part); });
}

}  // namespace penstock
