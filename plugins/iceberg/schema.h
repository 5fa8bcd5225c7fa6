#pragma once

#include <span>

#include "base/json_report.h"
#include "base/result.h"
#include "iceberg/single_values.h"

// A table's schema, between Iceberg's JSON and the columns that the Parquet writer takes.
namespace penstock::iceberg {

// Twice what one record can add, and few enough for the levels of a Parquet file.
inline constexpr int deepest_column = 2 * parquet::deepest_nesting;

// A structure. A column that was renamed is also found under the names that `earlier` schemas gave
// it. The error follows the table's name.
[[nodiscard]] Result<Column> read_schema(const Json& schema, const Json& earlier);

// `schema` with the fields that have no id in `columns`, and with the types that were promoted
// there. Apart from that, `columns` must be what read_schema() gave for it. New ids follow
// `last_id`.
[[nodiscard]] Json write_schema(Json schema, const Column& columns, int32_t& last_id);

[[nodiscard]] Json empty_schema();

// Iceberg's promotion of the type. Empty if there is none.
[[nodiscard]] std::optional<Column> promoted(const Column& column);

// The type as Iceberg spells it. A group is only `struct`, `list` or `map`.
[[nodiscard]] std::string type_name(const Column& column);

// Why the columns without an id cannot be added. `reserved` are the names of partition fields.
[[nodiscard]] RecordResult<> check_new_columns(const Column& columns,
                                               std::span<const std::string> reserved);

}  // namespace penstock::iceberg
