#pragma once

#include <span>

#include "file/offset_lists.h"

namespace penstock::file {

// The gaps of an exactly-once sink in one partition: lists beside its state file, with a line of
// `FIRST END PART` for each. Throws `DiskError`.
class GapFiles {
 public:
  explicit GapFiles(const StateFolder& state_folder)
      : state_folder_(state_folder), lists_(state_folder, ".gaps.v1") {}

  // These two require at least one gap, in offset order.
  [[nodiscard]] static std::string to_text(std::span<const Gap> gaps);
  [[nodiscard]] std::string name_for(std::span<const Gap> gaps, int64_t fence) const;

  // Writes the state for a claim or a reset. Moving the checkpoint forward leaves a gap. Requires
  // the folder's lock, and that `before` comes from `StateFolder::recover`.
  GapsOrigin move(const std::optional<State>& before, const Checkpoint& to) const;

  // See `OffsetStore::read_gaps`.
  [[nodiscard]] std::optional<GapList> read(Offset first, Offset last) const;

 private:
  void forget_from(Offset offset) const;

  const StateFolder& state_folder_;
  OffsetLists lists_;
};

}  // namespace penstock::file
