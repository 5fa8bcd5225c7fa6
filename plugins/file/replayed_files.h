#pragma once

#include "file/state_folder.h"

namespace penstock::file {

// The files that replays add for one partition. They have a state folder of their own, so a
// member's state and lock are left alone. For an exactly-once sink, a list of their items is
// renamed into that folder when the files are published, so that a later replay can skip those
// items. Throws `DiskError`.
class ReplayedFiles {
 public:
  ReplayedFiles(const Layout& layout, Disk& disk, const Partition& partition)
      : layout_(layout), state_folder_(layout, disk, layout.replay_folder(partition)) {}

  // Writes the items durably, all or none. They must be of this partition, in offset order.
  void add(Batch items) const;

  void forget_from(Offset offset) const;

 private:
  const Layout& layout_;
  StateFolder state_folder_;
};

}  // namespace penstock::file
