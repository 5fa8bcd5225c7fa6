#pragma once

#include <algorithm>
#include <ranges>
#include <set>
#include <string>

#include "record/message.h"

namespace penstock {

// Records of one partition, and parts of split ones. An empty part stands for its whole record.
class PartSet {
 public:
  struct Member {
    std::strong_ordering operator<=>(const Member&) const = default;

    Offset offset = 0;
    std::string part;
  };

  void add(Offset offset, std::string_view part) {
    members_.insert(members_.end(), {offset, std::string{part}});
  }
  void erase_below(Offset offset) {
    members_.erase(members_.begin(), members_.lower_bound({offset}));
  }

  // In offset order.
  [[nodiscard]] auto between(Offset first, Offset end) const {
    return std::ranges::subrange{members_.lower_bound({first}),
                                 members_.lower_bound({std::max(first, end)})};
  }
  [[nodiscard]] auto at(Offset offset) const { return between(offset, offset + 1); }

  // Also true for a part of a member.
  [[nodiscard]] bool contains(Offset offset, std::string_view part) const {
    for (;; part = part.substr(0, part.contains('-') ? part.rfind('-') : 0)) {
      if (members_.contains({offset, std::string{part}})) return true;
      if (part.empty()) return false;
    }
  }

  [[nodiscard]] size_t size() const { return members_.size(); }
  // The offset after the highest member.
  [[nodiscard]] Offset end() const { return members_.empty() ? 0 : members_.rbegin()->offset + 1; }

 private:
  std::set<Member> members_;
};

}  // namespace penstock
