#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/clock.h"
#include "base/log.h"
#include "base/result.h"
#include "sink/item.h"

namespace penstock::postgres {

enum class Mode : uint8_t { insert, upsert, insert_ignore };
enum class UnknownFields : uint8_t { ignore, reject, add_columns };
enum class Names : uint8_t { exact, snake_case };
enum class ForeignKeys : uint8_t { check, wait, unchecked };

struct TableName {
  // The name quoted for SQL, which keeps its case.
  [[nodiscard]] std::string quoted() const;

  // Empty for the search path.
  std::string schema;
  std::string table;
};

// The fields that were left out because the table has no such column.
struct IgnoredFields {
  std::mutex mutex;
  std::set<std::string> names;
};

// A table that takes one of each record's arrays.
struct ChildTable {
  std::string table;
  // The item's cell that has the array.
  size_t cell = 0;
  // The child's columns that name the parent, and the parent's columns that fill them.
  std::vector<std::string> own_columns;
  std::vector<std::string> parent_columns;
  // The column for an element's position. May be empty.
  std::string index;
  // The keys of its `columns`.
  std::vector<std::string> named_columns;
  // The record's field that has the array. Empty if it is not simply a field.
  std::string field;
  // Where it is in the pipeline file.
  std::string setting;
};

// Where a sink writes, as its settings say.
struct Target {
  [[nodiscard]] bool deletes(const Item& item) const { return key_cell && item.is_tombstone; }
  // Such an item also `deletes`.
  [[nodiscard]] bool truncates(const Item& item) const {
    return deletes(item) && item.cells[truncate_cell].text() == "true";
  }
  [[nodiscard]] bool goes_by_key() const { return mode == Mode::upsert || key_cell; }
  // Whether a refused row of a batch may be left out while the rows after it are written. Stored
  // offsets, event ids and children must not cover such a row, and one that waits keeps its place.
  [[nodiscard]] bool may_leave_rows_out() const {
    return !is_exactly_once && !id_cell && children.empty() && foreign_keys != ForeignKeys::wait;
  }
  // Whether the field is written to a child table, and so needs no column.
  [[nodiscard]] bool is_child_field(std::string_view field) const;
  // The name of the column that is created for a field.
  [[nodiscard]] std::string column_for(std::string_view field) const;

  Logger log;
  std::string sink_name;
  std::string connection;
  // Only one of these two is set. `table` is also empty if it is a template.
  std::string table;
  std::string sql;
  Mode mode = Mode::insert;
  // Empty for the primary key.
  std::vector<std::string> key;
  std::string version;
  UnknownFields unknown_fields = UnknownFields::ignore;
  bool creates_table = false;
  bool is_exactly_once = false;
  bool keeps_partition_order = true;
  // Several topics go to its one table.
  bool merges_topics = false;
  Names names = Names::exact;
  ForeignKeys foreign_keys = ForeignKeys::check;
  // The pipeline file says how, so `check` need not advise on them.
  bool are_foreign_keys_chosen = false;
  Duration foreign_key_wait{};
  // The last of `columns`, if it is not empty.
  std::string source_position;
  std::vector<ChildTable> children;

  // The cells that hold an item's table, its event's id and, for a delete, the record's key.
  std::optional<size_t> table_cell;
  std::optional<size_t> id_cell;
  std::optional<size_t> key_cell;
  // Valid if there is a `key_cell`.
  size_t truncate_cell = 0;
  // The record's key for a write, if a new table's primary key is to come from there.
  std::optional<size_t> new_key_cell;
  // A change event's row schema, and in the next cell its connector, if columns may be created.
  std::optional<size_t> schema_cell;
  // The cells from here on are one for each of `columns`, and then a name and a value for each
  // field. With `sql`, they are the `args`.
  size_t first_data_cell = 0;
  std::vector<std::string> columns;
  size_t argument_count = 0;
  // For a child table. So many of the first `columns` name the parent. Their cells are text that
  // needs no conversion, and a new table gets an index on them.
  size_t parent_column_count = 0;
  // Columns that must exist, although they are matched by name.
  std::vector<std::string> required_columns;
  // The types of those `columns` that are not to be guessed, as SQL.
  std::map<std::string, std::string, std::less<>> column_types;

  TableName offsets_table;
  TableName processed_table;
  TableName replayed_table;
  TableName truncated_table;
  Duration keep_processed{};
  // Shared by the sink's lanes, since one may claim a partition and another write it.
  std::shared_ptr<std::atomic<bool>> stores_gaps = std::make_shared<std::atomic<bool>>(false);
  // Likewise shared, so that each such field is logged once.
  std::shared_ptr<IgnoredFields> ignored_fields = std::make_shared<IgnoredFields>();

  // The schema of `table`, or empty for the search path.
  std::string schema;

  // Where the settings are in the pipeline file, such as `orders.yaml:12:5`, for messages.
  std::string table_setting;
  std::string columns_setting;
};

// Postgres cuts a longer name short.
inline constexpr size_t longest_name = 63;

// As Postgres cuts it, between two characters.
[[nodiscard]] std::string_view cut_name(std::string_view name);

[[nodiscard]] std::string quote_name(std::string_view name);

// `orders`, `sales.order` or `"odd.name"`.
[[nodiscard]] Result<TableName> parse_table_name(std::string_view text);

// Keep record data within one name of a templated table. See `Slot::escape` and `Slot::check`.
RecordResult<> escape_for_table(std::string_view text, std::string& table);
RecordResult<> check_filled_table(std::string_view table);

}  // namespace penstock::postgres
