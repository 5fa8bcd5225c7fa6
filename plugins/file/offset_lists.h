#pragma once

#include <functional>

#include "file/state_folder.h"

namespace penstock::file {

// Text files in a staging folder, each with lines about one range of offsets. A list is renamed
// into place together with the files that it speaks of. Throws `DiskError`.
class OffsetLists {
 public:
  // A list is called FIRST-LAST-NUMBER and then `extension`, which holds its format's version.
  OffsetLists(const StateFolder& state_folder, std::string_view extension)
      : state_folder_(state_folder), extension_(extension) {}

  // From the root, as a `Rename` needs it.
  [[nodiscard]] std::string name_for(Offset first, Offset last, int64_t number) const;

  // Of the lists that may name those offsets, with those that `state` has yet to rename.
  [[nodiscard]] std::vector<std::string> lines(const State& state, Offset first, Offset last) const;

  // Replaces each line of the lists that reach `offset`. An empty result removes the line.
  // Requires the lock.
  void rewrite_from(Offset offset, const std::function<std::string(std::string_view)>& edit) const;

 private:
  [[nodiscard]] bool overlaps(const std::string& name, Offset first, Offset last) const;

  const StateFolder& state_folder_;
  std::string_view extension_;
};

// 0 if that field is no number.
[[nodiscard]] Offset number_in(std::string_view text, char separator, size_t position);

}  // namespace penstock::file
