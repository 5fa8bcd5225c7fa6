#pragma once

#include <atomic>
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

// Where a sink writes, as its settings say.
struct Target {
  [[nodiscard]] bool deletes(const Item& item) const { return key_cell && item.is_tombstone; }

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

  // The cells that hold an item's table, its event's id and, for a delete, the record's key.
  std::optional<size_t> table_cell;
  std::optional<size_t> id_cell;
  std::optional<size_t> key_cell;
  // The cells from here on are one for each of `columns`, and then a name and a value for each
  // field. With `sql`, they are the `args`.
  size_t first_data_cell = 0;
  std::vector<std::string> columns;
  size_t argument_count = 0;

  TableName offsets_table;
  TableName processed_table;
  TableName replayed_table;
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

[[nodiscard]] std::string quote_name(std::string_view name);

// `orders`, `sales.order` or `"odd.name"`.
[[nodiscard]] Result<TableName> parse_table_name(std::string_view text);

// Keep record data within one name of a templated table. See `Slot::escape` and `Slot::check`.
RecordResult<> escape_for_table(std::string_view text, std::string& table);
RecordResult<> check_filled_table(std::string_view table);

}  // namespace penstock::postgres
