#include "postgres/statements.h"

#include <algorithm>
#include <numeric>

#include "base/text.h"
#include "postgres/binary_values.h"

namespace penstock::postgres {
namespace {

// `pattern` for each column, with {0} for its name, {1} for its type and {2} for its number.
std::string for_each(const Table& table, const Shape& shape, std::string_view pattern,
                     std::string_view separator = ", ") {
  std::vector<std::string> parts;
  for (const size_t position : shape) {
    const Column& column = table.columns[position];
    parts.push_back(
        fmt::format(fmt::runtime(pattern), column.quoted_name, column.base_type, parts.size() + 1));
  }
  return join(parts, separator);
}

template <class Predicate>
Shape columns_where(const Table& table, const Predicate& holds) {
  Shape shape;
  for (size_t i = 0; i < table.columns.size(); ++i) {
    if (holds(table.columns[i], i)) shape.push_back(i);
  }
  return shape;
}

// For each column, how many rows have it.
std::vector<size_t> count_present(const Rows& rows) {
  std::vector<size_t> counts(rows.table().columns.size());
  for (size_t row = 0; row < rows.size(); ++row) {
    const auto cells = rows[row];
    for (size_t i = 0; i < cells.size(); ++i)
      counts[i] += cells[i].kind() != Cell::Kind::absent ? 1U : 0U;
  }
  return counts;
}

RowGroup all_rows(const Rows& rows, Shape shape) {
  RowGroup all{std::move(shape), std::vector<size_t>(rows.size())};
  std::iota(all.rows.begin(), all.rows.end(), 0);
  return all;
}

// One text[] for each column.
std::vector<Parameter> column_arrays(const Rows& rows, const RowGroup& group) {
  std::vector<Parameter> arrays;
  for (const size_t column : group.shape) {
    TextArray array{group.rows.size()};
    for (const size_t row : group.rows) {
      const Cell& cell = rows[row][column];
      array.add(cell.kind() == Cell::Kind::text ? std::optional{cell.text()} : std::nullopt);
    }
    arrays.push_back(array.take());
  }
  return arrays;
}

// How a statement gets its rows. With single values, the server can reuse one plan, which uses the
// key's index. Typed arrays spare it the parsing of each value.
enum class Form : uint8_t { arrays, typed_arrays, single_values };

// One array of its own type for each column. Empty unless every value has a binary form.
std::vector<Parameter> typed_arrays(const Rows& rows, const RowGroup& group) {
  std::vector<Parameter> arrays;
  std::string value;
  for (const size_t position : group.shape) {
    const Column& column = rows.table().columns[position];
    const BinaryEncoder encode = binary_encoder_for(column);
    if (encode == nullptr) return {};
    TextArray array{group.rows.size(), static_cast<Oid>(std::stoul(column.type_id))};
    for (const size_t row : group.rows) {
      const Cell& cell = rows[row][position];
      const bool is_given = cell.kind() == Cell::Kind::text;
      value.clear();
      if (is_given && !encode(cell.text(), value)) return {};
      array.add(is_given ? std::optional<std::string_view>{value} : std::nullopt);
    }
    arrays.push_back(array.take());
  }
  return arrays;
}

std::vector<Parameter> row_values(const Rows& rows, size_t row, const Shape& shape) {
  std::vector<Parameter> values;
  values.reserve(shape.size());
  for (const size_t column : shape) {
    const Cell& cell = rows[row][column];
    values.push_back({std::string{cell.text()}, cell.kind() != Cell::Kind::text});
  }
  return values;
}

std::string same_key(const Table& table) {
  return for_each(table, key_of(table), "stored.{0} = incoming.{0}", " AND ");
}

std::string select_given(const Table& table, const Shape& shape, Form form) {
  if (form == Form::single_values)
    return "SELECT " + for_each(table, shape, "${2}::text::{1} AS {0}");
  return fmt::format("SELECT {} FROM unnest({}) AS given({})", for_each(table, shape, "{0}::{1}"),
                     for_each(table, shape, form == Form::arrays ? "${2}::text[]" : "${2}::{1}[]"),
                     for_each(table, shape, "{0}"));
}

std::string insert_into(const Table& table, const Shape& shape) {
  return fmt::format("INSERT INTO {} AS stored ({}) OVERRIDING SYSTEM VALUE", table.name,
                     for_each(table, shape, "{0}"));
}

// Slower than arrays, but each row can ask for its own defaults.
std::vector<Statement> inserts_with_defaults(const Rows& rows, std::string_view ending) {
  constexpr size_t most_parameters = 10'000;
  const auto counts = count_present(rows);
  const Shape shape =
      columns_where(rows.table(), [&](const Column&, size_t i) { return counts[i] > 0; });
  std::vector<Statement> statements;
  for (size_t row = 0; row < rows.size(); ++row) {
    const bool starts =
        statements.empty() || statements.back().parameters.size() >= most_parameters;
    if (starts) statements.push_back({insert_into(rows.table(), shape)});
    auto& [sql, parameters] = statements.back();
    sql += starts ? " VALUES (" : ",(";
    for (const size_t column : shape) {
      const Cell& cell = rows[row][column];
      if (cell.kind() == Cell::Kind::absent) {
        sql += "DEFAULT,";
      } else {
        parameters.push_back({std::string{cell.text()}, cell.kind() == Cell::Kind::null});
        fmt::format_to(std::back_inserter(sql), "${},", parameters.size());
      }
    }
    sql.back() = ')';
  }
  for (Statement& statement : statements) statement.sql += ending;
  return statements;
}

std::string conflict_clause(const Table& table, const Target& target) {
  if (target.mode == Mode::insert) return "";
  if (target.key.empty()) return " ON CONFLICT DO NOTHING";
  return fmt::format(" ON CONFLICT ({}) DO NOTHING", for_each(table, key_of(table), "{0}"));
}

std::string insert_sql(const Table& table, const Target& target, const Shape& shape, Form form) {
  return fmt::format("{} {}{}", insert_into(table, shape), select_given(table, shape, form),
                     conflict_clause(table, target));
}

std::string delete_sql(const Table& table, Form form) {
  return fmt::format("DELETE FROM {} AS stored USING ({}) AS incoming WHERE {}", table.name,
                     select_given(table, key_of(table), form), same_key(table));
}

// Whether the stored row may be replaced by `other`.
std::string is_not_newer(const Rows& rows, std::string_view other) {
  if (!rows.version_column()) return "true";
  return fmt::format("(stored.{0} > {1}.{0}) IS NOT TRUE",
                     rows.table().columns[*rows.version_column()].quoted_name, other);
}

std::string upsert_sql(const Rows& rows, const Shape& shape, Form form) {
  const Table& table = rows.table();
  const auto is_given = [&](size_t i) { return std::ranges::binary_search(shape, i); };
  const Shape key = key_of(table);
  const Shape changed = columns_where(table, [&](const Column& column, size_t i) {
    return is_given(i) && !column.is_key && !column.is_always_identity;
  });
  const std::string on_conflict =
      fmt::format("ON CONFLICT ({}) DO {}", for_each(table, key, "{0}"),
                  changed.empty() ? "NOTHING"
                                  : fmt::format("UPDATE SET {} WHERE {}",
                                                for_each(table, changed, "{0} = EXCLUDED.{0}"),
                                                is_not_newer(rows, "EXCLUDED")));
  if (!updates_first(table, shape)) {
    return fmt::format("{} {} {}", insert_into(table, shape), select_given(table, shape, form),
                       on_conflict);
  }
  // If two rows have the same key, only one of them updates. The other then fails the insert, and
  // the batch is halved.
  const std::string replaces = is_not_newer(rows, "incoming");
  const std::string matching =
      fmt::format("SELECT incoming.penstock_row FROM {} AS stored, incoming WHERE {}", table.name,
                  same_key(table));
  const std::string existing = changed.empty()
                                   ? matching
                                   : fmt::format(
                                         "UPDATE {} AS stored SET {} FROM incoming WHERE {} AND {} "
                                         "RETURNING incoming.penstock_row",
                                         table.name, for_each(table, changed, "{0} = incoming.{0}"),
                                         same_key(table), replaces);
  return fmt::format(
      "WITH incoming AS (SELECT *, row_number() OVER () AS penstock_row FROM ({}) AS typed), "
      "existing AS ({}) "
      "{} SELECT {} FROM incoming WHERE penstock_row NOT IN (TABLE existing UNION ALL {} AND NOT "
      "({})) {}",
      select_given(table, shape, form), existing, insert_into(table, shape),
      for_each(table, shape, "{0}"), matching, replaces, on_conflict);
}

std::string group_sql(const Rows& rows, const Target& target, const Shape& shape, Form form) {
  if (shape.empty()) return delete_sql(rows.table(), form);
  return target.mode == Mode::upsert ? upsert_sql(rows, shape, form)
                                     : insert_sql(rows.table(), target, shape, form);
}

}  // namespace

std::optional<Shape> common_shape(const Rows& rows) {
  const auto counts = count_present(rows);
  Shape shape = columns_where(rows.table(), [&](const Column&, size_t i) { return counts[i] > 0; });
  const auto needs_default = [&](size_t i) {
    return counts[i] < rows.size() && rows.table().columns[i].has_default;
  };
  if (std::ranges::any_of(shape, needs_default)) return std::nullopt;
  return shape;
}

Shape key_of(const Table& table) {
  return columns_where(table, [](const Column& column, size_t) { return column.is_key; });
}

std::string delete_by_columns_sql(const Table& table, const Shape& columns) {
  if (columns.size() == 1 && !table.columns[columns.front()].is_array) {
    return fmt::format("DELETE FROM {} WHERE {}", table.name,
                       for_each(table, columns, "{0} = ANY ($1::text[]::{1}[])"));
  }
  return fmt::format("DELETE FROM {} AS stored USING ({}) AS incoming WHERE {}", table.name,
                     select_given(table, columns, Form::arrays),
                     for_each(table, columns, "stored.{0} = incoming.{0}", " AND "));
}

Statement stored_values_query(const Rows& rows, const std::vector<size_t>& chosen,
                              const Shape& columns) {
  const Table& table = rows.table();
  Shape given = key_of(table);
  const bool has_version = rows.version_column() && !rows.is_delete(chosen.front());
  if (has_version && std::ranges::count(given, *rows.version_column()) == 0)
    given.push_back(*rows.version_column());
  return {
      fmt::format(
          "SELECT penstock_row - 1, {} FROM (SELECT *, row_number() OVER () AS penstock_row "
          "FROM ({}) AS typed) AS incoming, LATERAL (SELECT * FROM {} AS stored WHERE {} AND {} "
          "LIMIT 2) AS found ORDER BY 1",
          for_each(table, columns, "found.{0}::text"), select_given(table, given, Form::arrays),
          table.name, same_key(table), has_version ? is_not_newer(rows, "incoming") : "true"),
      column_arrays(rows, {given, chosen})};
}

std::string copy_sql(const Table& table, const Shape& shape) {
  return fmt::format("COPY {} ({}) FROM STDIN", table.name, for_each(table, shape, "{0}"));
}

Statement any_stored_query(const Rows& rows) {
  const Table& table = rows.table();
  // OFFSET keeps the planner from reading the whole table in place of its index.
  return {
      fmt::format("SELECT FROM ({}) AS incoming, LATERAL (SELECT FROM {} AS stored WHERE {} "
                  "OFFSET 0) AS found LIMIT 1",
                  select_given(table, key_of(table), Form::arrays), table.name, same_key(table)),
      column_arrays(rows, all_rows(rows, key_of(table)))};
}

bool updates_first(const Table& table, const Shape& shape) {
  const auto is_given = [&](size_t i) { return std::ranges::binary_search(shape, i); };
  const Shape lacking = columns_where(table, [&](const Column& column, size_t i) {
    return !is_given(i) && !column.is_generated &&
           (table.has_checks || (column.is_not_null && !column.has_default));
  });
  return !lacking.empty() && std::ranges::all_of(key_of(table), is_given);
}

bool needs_own_statement(const Table& table, Mode mode, const Shape& shape) {
  const Dependencies& on = table.dependencies;
  if (shape.empty()) return on.runs_code_on_delete || on.is_referenced;
  if (on.runs_code_on_insert || on.checks_after_statement) return true;
  const auto changes_reference = [&](size_t i) {
    return table.columns[i].is_referenced && !table.columns[i].is_key;
  };
  return mode == Mode::upsert &&
         (on.runs_code_on_update || std::ranges::any_of(shape, changes_reference) ||
          (on.has_other_conflicts && updates_first(table, shape)));
}

std::vector<RowStatement> group_statements(const Rows& rows, const Target& target,
                                           const std::vector<RowGroup>& groups) {
  const Shape key = key_of(rows.table());
  std::map<std::pair<Shape, Form>, std::string> known;
  std::vector<RowStatement> statements;
  for (const RowGroup& group : groups) {
    const bool is_split =
        group.rows.size() == 1 || needs_own_statement(rows.table(), target.mode, group.shape);
    const Shape& sent = group.shape.empty() ? key : group.shape;
    auto typed = is_split || group.rows.size() < large_batch
                     ? std::vector<Parameter>{}
                     : typed_arrays(rows, {sent, group.rows});
    const Form form = is_split        ? Form::single_values
                      : typed.empty() ? Form::arrays
                                      : Form::typed_arrays;
    std::string& sql = known[{group.shape, form}];
    if (sql.empty()) sql = group_sql(rows, target, group.shape, form);
    if (is_split) {
      for (const size_t row : group.rows)
        statements.push_back({{sql, row_values(rows, row, sent)}, {row}});
    } else {
      auto arrays = typed.empty() ? column_arrays(rows, {sent, group.rows}) : std::move(typed);
      statements.push_back({{sql, std::move(arrays)}, group.rows});
    }
  }
  return statements;
}

std::vector<Statement> bulk_statements(const Rows& rows, const Target& target) {
  std::vector<RowGroup> groups;
  if (target.mode == Mode::upsert) {
    groups = upsert_groups(rows);
  } else if (auto shape = rows.is_delete(0) ? std::optional{Shape{}} : common_shape(rows)) {
    groups.push_back(all_rows(rows, std::move(*shape)));
  } else {
    return inserts_with_defaults(rows, conflict_clause(rows.table(), target));
  }
  std::vector<Statement> statements;
  for (RowStatement& each : group_statements(rows, target, groups))
    statements.push_back(std::move(each.statement));
  return statements;
}

Statement matching_rows_query(const Rows& rows, const std::vector<size_t>& chosen,
                              const Shape& columns, std::string_view condition) {
  return {fmt::format("SELECT penstock_row - 1 FROM (SELECT *, row_number() OVER () AS "
                      "penstock_row FROM ({}) AS typed) AS incoming WHERE {}",
                      select_given(rows.table(), columns, Form::arrays), condition),
          column_arrays(rows, {columns, chosen})};
}

// Unlike a cast, array_in() reads a value as an assignment does, with the column's length.
Statement probe_values(const Column& column, std::span<const std::string_view> values) {
  TextArray array{values.size()};
  for (const std::string_view value : values) array.add(value);
  return {"SELECT array_in(array_out($1::text[]), $2, $3) IS NULL",
          {array.take(), {column.type_id}, {column.type_modifier}}};
}

std::vector<Statement> probe_statements(const Rows& rows, size_t row) {
  std::vector<Statement> statements;
  for (size_t i = 0; i < rows[row].size(); ++i) {
    const Cell& cell = rows[row][i];
    const std::string_view text = cell.text();
    statements.push_back(probe_values(rows.table().columns[i],
                                      {&text, cell.kind() == Cell::Kind::text ? size_t{1} : 0}));
  }
  return statements;
}

}  // namespace penstock::postgres
