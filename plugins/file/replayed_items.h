#pragma once

#include <string>
#include <vector>

#include "file/layout.h"
#include "file/offset_lists.h"

namespace penstock::file {

// The lists by which an exactly-once sink knows what replays have added to one partition. They have
// a line of `OFFSET KEY` for each item. Throws what the store throws.
class ReplayedItems {
 public:
  struct File {
    // Relative to `Layout::root`.
    std::string name;
    std::string content;
  };
  struct Additions {
    // Empty if the lists have every item already.
    std::vector<File> files;
    // To be published together with the files, if the sink is exactly once.
    File list;
  };

  explicit ReplayedItems(const ListStore& store) : lists_(store, ".v1") {}

  // Requires items of this partition, in offset order. `fence` is that of the state to be written.
  [[nodiscard]] Additions encode_new(const Layout& layout, Batch items, int64_t fence) const;
  void forget_from(Offset offset) const;

 private:
  OffsetLists lists_;
};

}  // namespace penstock::file
