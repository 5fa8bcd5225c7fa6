#pragma once

#include <span>

#include "file/offset_lists.h"

namespace penstock::file {

// The gaps of an exactly-once sink in one partition: lists beside its state file, with a line of
// `FIRST END PART` for each. Throws what the store throws.
class GapFiles {
 public:
  explicit GapFiles(const ListStore& store) : lists_(store, ".gaps.v1") {}

  // These two require at least one gap, in offset order.
  [[nodiscard]] static std::string to_text(std::span<const Gap> gaps);
  [[nodiscard]] std::string name_for(std::span<const Gap> gaps, int64_t fence) const;

  // What a claim or a reset must store. Moving the checkpoint forward leaves a gap.
  struct Move {
    State state;
    std::vector<Gap> skipped;
  };
  [[nodiscard]] static Move move(const std::optional<State>& before, const Checkpoint& to);
  // Call it once that is stored, and not before: a gap too many can repeat a record, but one too
  // few can lose it.
  void forget_from(const Checkpoint& moved_to) const;

  // See `OffsetStore::read_gaps`.
  [[nodiscard]] std::optional<GapList> read(const std::optional<State>& state, Offset first,
                                            Offset last) const;

 private:
  OffsetLists lists_;
};

}  // namespace penstock::file
