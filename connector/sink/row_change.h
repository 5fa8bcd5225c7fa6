#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sink/failure.h"
#include "sink/item.h"

// What an item does to a sink that keeps one row for each key. A replay goes by this, so that an
// old record does not undo a newer one.
namespace penstock {

struct RowChange {
  enum class Scope : uint8_t {
    columns,  // it sets `columns`, and leaves the row's others as they are
    row,      // it inserts or deletes the whole row
    table,    // it empties the table
  };
  struct Column {
    std::string name;
    // The item's cell that has the value. If that is made absent, the column is left as it is.
    size_t cell = 0;
  };

  Scope scope = Scope::row;
  std::string table;
  // Equal for two items of one row.
  std::string key;
  // Without the key and the version.
  std::vector<Column> columns;
  // The cell by whose value the sink keeps the newer of two rows.
  std::optional<size_t> version_cell;
};

// Blocking, and used by one thread. It connects by itself, and writes nothing.
class RowIdentifier {
 public:
  virtual ~RowIdentifier() = default;

  // Empty if the item names no row, as when it lacks its key or its table does not exist.
  virtual SinkResult<std::optional<RowChange>> identify(const Item& item, Deadline deadline) = 0;
};

}  // namespace penstock
