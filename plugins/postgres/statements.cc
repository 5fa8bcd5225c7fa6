#include "postgres/statements.h"

#include <arpa/inet.h>

#include <algorithm>
#include <numeric>

#include "base/text.h"
#include "postgres/upsert_groups.h"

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

void append_int32(std::string& out, size_t value) {
  const uint32_t bytes = htonl(static_cast<uint32_t>(value));
  out.append(reinterpret_cast<const char*>(&bytes), sizeof bytes);
}

// One text[] for each column, in the binary format, which needs no escaping.
std::vector<Parameter> column_arrays(const Rows& rows, const RowGroup& group) {
  constexpr size_t text_oid = 25;
  std::vector<Parameter> arrays;
  for (const size_t column : group.shape) {
    std::string& data = arrays.emplace_back(Parameter{.is_binary = true}).data;
    // Dimensions, whether it may have nulls, the element type, the length and the first index.
    for (const size_t field : {size_t{1}, size_t{1}, text_oid, group.rows.size(), size_t{1}})
      append_int32(data, field);
    for (const size_t row : group.rows) {
      const Cell& cell = rows[row][column];
      append_int32(data, cell.kind() == Cell::Kind::text ? cell.text().size() : std::string::npos);
      data += cell.text();
    }
  }
  return arrays;
}

std::string select_from_arrays(const Table& table, const Shape& shape) {
  return fmt::format("SELECT {} FROM unnest({}) AS given({})", for_each(table, shape, "{0}::{1}"),
                     for_each(table, shape, "${2}::text[]"), for_each(table, shape, "{0}"));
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

std::string upsert_sql(const Table& table, const Shape& shape) {
  const auto is_given = [&](size_t i) { return std::ranges::binary_search(shape, i); };
  const Shape key =
      columns_where(table, [](const Column& column, size_t) { return column.is_key; });
  const Shape changed = columns_where(table, [&](const Column& column, size_t i) {
    return is_given(i) && !column.is_key && !column.is_always_identity;
  });
  const std::string on_conflict = fmt::format(
      "ON CONFLICT ({}) DO {}", for_each(table, key, "{0}"),
      changed.empty() ? "NOTHING" : "UPDATE SET " + for_each(table, changed, "{0} = EXCLUDED.{0}"));
  const Shape lacking = columns_where(table, [&](const Column& column, size_t i) {
    return !is_given(i) && !column.is_generated &&
           (table.has_checks || (column.is_not_null && !column.has_default));
  });
  if (lacking.empty() || !std::ranges::all_of(key, is_given)) {
    return fmt::format("{} {} {}", insert_into(table, shape), select_from_arrays(table, shape),
                       on_conflict);
  }
  // An insert checks its constraints before it looks for a conflict, without the stored values.
  // So a row that exists is updated first.
  const std::string same_key = for_each(table, key, "stored.{0} = incoming.{0}", " AND ");
  // Of two rows with one key only one updates; the other then fails the insert, and halves the
  // batch.
  const std::string existing =
      changed.empty()
          ? fmt::format("SELECT incoming.penstock_row FROM {} AS stored, incoming WHERE {}",
                        table.name, same_key)
          : fmt::format(
                "UPDATE {} AS stored SET {} FROM incoming WHERE {} RETURNING incoming.penstock_row",
                table.name, for_each(table, changed, "{0} = incoming.{0}"), same_key);
  return fmt::format(
      "WITH incoming AS (SELECT *, row_number() OVER () AS penstock_row FROM ({}) AS typed), "
      "existing AS ({}) "
      "{} SELECT {} FROM incoming WHERE penstock_row NOT IN (TABLE existing) {}",
      select_from_arrays(table, shape), existing, insert_into(table, shape),
      for_each(table, shape, "{0}"), on_conflict);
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

std::string copy_sql(const Table& table, const Shape& shape) {
  return fmt::format("COPY {} ({}) FROM STDIN", table.name, for_each(table, shape, "{0}"));
}

void append_copy_row(std::string& out, std::span<const Cell> row, const Shape& shape) {
  for (const size_t column : shape) {
    std::string_view text = row[column].text();
    if (row[column].kind() != Cell::Kind::text) out += "\\N";
    const auto is_special = [](char c) { return c == '\\' || c == '\t' || c == '\n' || c == '\r'; };
    for (const auto* at = std::ranges::find_if(text, is_special); at != text.end();
         at = std::ranges::find_if(text, is_special)) {
      out.append(text.begin(), at) += '\\';
      out += *at == '\t' ? 't' : *at == '\n' ? 'n' : *at == '\r' ? 'r' : '\\';
      text = {at + 1, text.end()};
    }
    out.append(text) += '\t';
  }
  out.back() = '\n';
}

std::vector<Statement> insert_statements(const Rows& rows, bool ignores_conflicts) {
  const std::string_view ending = ignores_conflicts ? " ON CONFLICT DO NOTHING" : "";
  const auto shape = common_shape(rows);
  if (!shape) return inserts_with_defaults(rows, ending);
  RowGroup all{*shape, std::vector<size_t>(rows.size())};
  std::iota(all.rows.begin(), all.rows.end(), 0);
  std::vector<Statement> statements;
  statements.push_back({fmt::format("{} {}{}", insert_into(rows.table(), *shape),
                                    select_from_arrays(rows.table(), *shape), ending),
                        column_arrays(rows, all)});
  return statements;
}

std::vector<Statement> upsert_statements(const Rows& rows) {
  std::map<Shape, std::string> sql;
  std::vector<Statement> statements;
  for (const RowGroup& group : upsert_groups(rows)) {
    const auto [entry, is_new] = sql.try_emplace(group.shape);
    if (is_new) entry->second = upsert_sql(rows.table(), group.shape);
    statements.push_back({entry->second, column_arrays(rows, group)});
  }
  return statements;
}

}  // namespace penstock::postgres
