#pragma once

#include <vector>

#include "postgres/target.h"
#include "record/document.h"
#include "sink/failure.h"

namespace penstock::postgres {

// The target that writes `ChildItems` to a child table.
[[nodiscard]] Target child_target(const Target& parent, const ChildTable& child);

// The elements of some records' arrays, as a batch for the child table.
class ChildItems {
 public:
  void clear();
  // `place` is the parent's in its batch. `link` has a cell for each of the child's `own_columns`.
  // The parent and the link's texts must outlive the items.
  RecordResult<> add(const ChildTable& child, const Item& parent, size_t place,
                     std::span<const Cell> link);

  // Valid until the next add().
  [[nodiscard]] Batch batch();
  // Makes a failure of these items one of their parents' batch.
  [[nodiscard]] Failure blame_parent(const ChildTable& child, Failure failure) const;

 private:
  std::vector<Item> items_;
  std::vector<size_t> places_;
  std::vector<const Item*> batch_;
  Arena storage_;
  Document document_;
  std::vector<Cell> cells_;
};

}  // namespace penstock::postgres
