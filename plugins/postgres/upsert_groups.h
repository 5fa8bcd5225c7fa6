#pragma once

#include <vector>

#include "postgres/statements.h"

namespace penstock::postgres {

// Rows that one statement writes.
struct RowGroup {
  // Empty for deletes.
  Shape shape;
  std::vector<size_t> rows;
};

// A statement takes rows with the same columns, and no key twice. Run in order, the groups write
// each key's rows in their order. Every row is written, so none escapes a constraint or trigger
// by being superseded.
[[nodiscard]] std::vector<RowGroup> upsert_groups(const Rows& rows);

}  // namespace penstock::postgres
