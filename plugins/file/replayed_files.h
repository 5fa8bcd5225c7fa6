#pragma once

#include <set>

#include "file/staging.h"

namespace penstock::file {

// The files that replays add for one partition. They have a staging folder of their own, so a
// member's state and lock are left alone. For an exactly-once sink a list of their items is renamed
// into that folder together with them, which is how a repeat is told. Throws `DiskError`.
class ReplayedFiles {
 public:
  ReplayedFiles(const Layout& layout, Disk& disk, const Partition& partition)
      : layout_(layout),
        disk_(disk),
        staging_(layout, disk, layout.staging_folder(partition) / "replays") {}

  // Durably, all or none. Requires the partition's items, in offset order.
  void add(Batch items) const;

  void forget_from(Offset offset) const;

 private:
  // The lines of the lists that may name those offsets.
  [[nodiscard]] std::set<std::string> listed(Offset first, Offset last) const;

  const Layout& layout_;
  Disk& disk_;
  Staging staging_;
};

}  // namespace penstock::file
