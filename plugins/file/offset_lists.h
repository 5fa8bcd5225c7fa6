#pragma once

#include <functional>

#include "file/state_folder.h"

namespace penstock::file {

// Text files in a state folder, each with lines about one range of offsets. A list is renamed into
// place together with the data files that it describes. Throws `DiskError`.
class OffsetLists {
 public:
  // A list is called FIRST-LAST-NUMBER and then `extension`, which holds its format's version.
  OffsetLists(const StateFolder& state_folder, std::string_view extension)
      : state_folder_(state_folder), extension_(extension) {}

  // The list's path relative to `Layout::root`, as a `Rename` needs it.
  [[nodiscard]] std::string name_for(Offset first, Offset last, int64_t number) const;

  // The lines of all lists whose range overlaps `first` to `last`, including the lists that `state`
  // has yet to rename.
  [[nodiscard]] std::vector<std::string> lines(const State& state, Offset first, Offset last) const;

  // Replaces each line with the result of `edit`, in the lists that end at or above `offset`. An
  // empty result removes the line. Requires the folder's lock.
  void rewrite_from(Offset offset, const std::function<std::string(std::string_view)>& edit) const;

 private:
  [[nodiscard]] bool overlaps(const std::string& name, Offset first, Offset last) const;

  const StateFolder& state_folder_;
  std::string_view extension_;
};

// The number in the field at `position`, or 0 if that field is not a number.
[[nodiscard]] Offset number_in(std::string_view text, char separator, size_t position);

}  // namespace penstock::file
