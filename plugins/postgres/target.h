#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace penstock::postgres {

enum class Mode : uint8_t { insert, upsert, insert_ignore };

struct TableName {
  // Empty for the search path.
  std::string schema;
  std::string table;
};

// Where a sink writes, as its settings say. An item's cells are one for each of `columns`, then,
// if `by_name`, a name and a value for each field.
struct Target {
  std::string sink_name;
  std::string connection;
  TableName name;
  Mode mode = Mode::insert;
  std::vector<std::string> columns;
  bool by_name = true;
  // `orders.yaml:12:5`, for messages.
  std::string table_setting;
  std::string columns_setting;
};

// `orders`, `sales.order` or `"odd.name"`.
[[nodiscard]] Result<TableName> parse_table_name(std::string_view text);

// The URL or `name=value` string as the latter, with timeouts and an encoding where it has none.
[[nodiscard]] Result<std::string> connection_string(const std::string& url);

}  // namespace penstock::postgres
