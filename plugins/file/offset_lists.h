#pragma once

#include <functional>

#include "file/state_file.h"

namespace penstock::file {

// The hidden folder of one partition, on a disk or in a bucket, as its lists need it.
class ListStore {
 public:
  [[nodiscard]] virtual std::vector<std::string> list() const = 0;
  // Empty if there is no such list.
  [[nodiscard]] virtual std::string read(const std::string& name) const = 0;
  // Durably, and all at once.
  virtual void replace(const std::string& name, std::string_view content) const = 0;
  // The name as a path relative to `Layout::root`.
  [[nodiscard]] virtual std::string from_root(const std::string& name) const = 0;

 protected:
  ~ListStore() = default;
};

// Text files in such a folder, each with lines about one range of offsets. A list is published
// together with the data files that it describes. Throws what the store throws.
class OffsetLists {
 public:
  // A list is called FIRST-LAST-FENCE and then `extension`, which holds its format's version.
  OffsetLists(const ListStore& store, std::string_view extension)
      : store_(store), extension_(extension) {}

  // The list's path relative to `Layout::root`, as a `Rename` needs it.
  [[nodiscard]] std::string name_for(Offset first, Offset last, int64_t fence) const;

  // The lines of all lists whose range overlaps `first` to `last`, including the lists that `state`
  // has yet to rename.
  [[nodiscard]] std::vector<std::string> lines(const State& state, Offset first, Offset last) const;

  // Replaces each line with the result of `edit`, in the lists that end at or above `offset`. An
  // empty result removes the line. Lists from `later_fence` on are left alone, since in a bucket
  // the next owner may have added them meanwhile.
  void rewrite_from(Offset offset, const std::function<std::string(std::string_view)>& edit,
                    int64_t later_fence = INT64_MAX) const;

 private:
  [[nodiscard]] bool overlaps(const std::string& name, Offset first, Offset last) const;

  const ListStore& store_;
  std::string_view extension_;
};

// The number in the field at `position`, or 0 if that field is not a number.
[[nodiscard]] Offset number_in(std::string_view text, char separator, size_t position);

}  // namespace penstock::file
