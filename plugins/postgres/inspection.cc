#include "postgres/inspection.h"

#include <set>

#include "base/text.h"
#include "base/units.h"
#include "postgres/begin_write.h"
#include "postgres/child_items.h"
#include "postgres/loader.h"
#include "postgres/own_table.h"
#include "postgres/statements.h"

namespace penstock::postgres {
namespace {

using Texts = std::vector<std::string>;

// The sequences of `serial` columns need a privilege of their own.
constexpr const char* unusable_sequences = R"(
SELECT d.objid::regclass FROM pg_depend d JOIN pg_class s ON s.oid = d.objid
WHERE d.refobjid = to_regclass($1) AND d.deptype = 'a' AND d.classid = 'pg_class'::regclass
  AND CASE WHEN s.relkind = 'S' THEN NOT has_sequence_privilege(s.oid, 'USAGE, UPDATE') END)";

constexpr const char* has_index_on = R"(
SELECT EXISTS (SELECT FROM pg_index JOIN pg_attribute ON attrelid = indrelid AND attnum = indkey[0]
               WHERE indrelid = to_regclass($1) AND attname = $2))";

class Inspection {
 public:
  Inspection(const Target& target, Connection& connection, Findings& findings, Deadline deadline)
      : target_(target), connection_(connection), findings_(findings), deadline_(deadline) {}

  void run(Batch sample) {
    if (ask("SELECT current_setting('transaction_read_only')") == "on")
      findings_.fail(R"(the server is read-only; point "url" at the primary)");
    if (!target_.sql.empty()) try_statement();
    for (const auto& [name, items] : tables_of(sample)) try_table(name, items);
    for (const ChildTable& child : target_.children) try_child(child, sample);
    if (target_.foreign_keys == ForeignKeys::unchecked) {
      if (const auto begun = begin_write(connection_, target_, deadline_); !begun)
        findings_.fail("{}", begun.error().message);
      connection_.roll_back(deadline_);
    }
    if (!target_.source_position.empty())
      try_own_table(target_.truncated_table, {"SELECT", "INSERT", "UPDATE"});
    if (target_.is_exactly_once)
      try_own_table(target_.offsets_table, {"SELECT", "INSERT", "UPDATE"});
    if (target_.id_cell)
      try_own_table(target_.processed_table, {"SELECT", "INSERT", "UPDATE", "DELETE"});
  }

 private:
  // Returns the query's first value. Empty if there is no row, or after a failure, which is added
  // to the findings.
  std::string ask(const std::string& sql, const std::vector<Parameter>& parameters = {}) {
    const auto answers = connection_.run({{sql, parameters}}, deadline_);
    if (!answers) findings_.fail("{}", answers.error().message);
    return answers && answers->front().rows() > 0 ? std::string{answers->front().text(0, 0)} : "";
  }

  [[nodiscard]] std::map<std::string, std::vector<const Item*>> tables_of(Batch sample) const {
    constexpr size_t most_tables = 100;
    if (!target_.table.empty()) return {{target_.table, {sample.begin(), sample.end()}}};
    std::map<std::string, std::vector<const Item*>> tables;
    for (const Item* item : target_.table_cell ? sample : Batch{}) {
      const std::string name{item->cells[*target_.table_cell].text()};
      if (tables.size() < most_tables || tables.contains(name)) tables[name].push_back(item);
    }
    if (tables.empty() && target_.table_cell)
      findings_.warn("the records choose the table, and the sample has none to try");
    return tables;
  }

  void try_statement() {
    if (const auto ready = make_sql_loader(target_)->get_ready(connection_, {}, deadline_); !ready)
      return findings_.fail("{}", ready.error().message);
    // EXPLAIN checks the rights, and runs nothing. Not every statement can be explained, so other
    // errors are ignored.
    const auto planned =
        connection_.run({{"EXPLAIN " + target_.sql,
                          std::vector<Parameter>(target_.argument_count, {.is_null = true})}},
                        deadline_);
    if (!planned && planned.error().type == "postgres_42501")
      return findings_.fail("{}", planned.error().message);
    findings_.ok("the server takes the statement, with {}",
                 count_of(target_.argument_count, "parameter"));
  }

  void try_child(const ChildTable& child, Batch sample) {
    const Target own = child_target(target_, child);
    // The parent's values are not known before it is written, so the probes go without them.
    const std::vector<Cell> link(child.own_columns.size());
    ChildItems items;
    for (const Item* item : sample) std::ignore = items.add(child, *item, 0, link);
    if (items.batch().empty() && !sample.empty())
      findings_.warn(R"(no sampled record has a row for {}; check "rows" at {})", child.table,
                     child.setting);
    Inspection{own, connection_, findings_, deadline_}.try_table(child.table, items.batch());

    const auto tables = read_tables(
        target_.connection,
        {parse_table_name(target_.table).value(), parse_table_name(child.table).value()},
        deadline_);
    if (!tables || !tables->front() || !tables->back()) return;
    const Table& parent = *tables->front();
    const Table& table = *tables->back();
    for (const std::string& name : child.parent_columns) {
      if (!parent.find(name, target_.names))
        findings_.fail(R"({} has no column "{}"; correct "parent" at {})", parent.name, name,
                       child.setting);
    }
    const auto first = table.find(child.own_columns.front(), target_.names);
    if (!target_.goes_by_key() || !first || !has_rights(table.name, {"SELECT", "DELETE"})) return;
    if (ask(has_index_on, {{table.name}, {table.columns[*first].name}}) == "f")
      findings_.warn("each batch will read all of {0}; run CREATE INDEX ON {0} ({1})", table.name,
                     table.columns[*first].quoted_name);
  }

  void try_table(const std::string& name, Batch sample) {
    const TableName parsed = parse_table_name(name).value();
    auto tables = read_tables(target_.connection, {parsed}, deadline_);
    if (!tables) return findings_.fail("{}", tables.error().message);
    std::optional<Table>& table = tables->front();
    if (!table && target_.creates_table) return try_creating(parsed);
    if (!table) return findings_.fail("{}", missing_table(target_, name).message);
    auto rows = Rows::for_table(target_, std::move(*table));
    if (!rows) return findings_.fail("{}", rows.error().message);

    if (!has_rights(rows->table().name, rights_to_write()) || !has_unique_key(rows->table()))
      return;
    findings_.ok("{} has {}, and this role may write to it", rows->table().name,
                 count_of(rows->table().columns.size(), "column"));
    if (const auto sequence = ask(unusable_sequences, {{rows->table().name}}); !sequence.empty())
      findings_.warn(
          "a row that leaves its serial column out will fail; GRANT USAGE ON SEQUENCE {}",
          sequence);
    if (target_.unknown_fields == UnknownFields::add_columns &&
        ask("SELECT pg_has_role(relowner, 'USAGE') FROM pg_class WHERE oid = to_regclass($1)",
            {{rows->table().name}}) == "f")
      findings_.fail("add_columns needs this role to own {}", rows->table().name);
    if (rows->table().dependencies.has_foreign_key && !target_.are_foreign_keys_chosen)
      findings_.warn(
          "{} has a foreign key, and a row that comes before its parent is a dead letter. If the "
          "parents "
          R"(come from Kafka too, use "children" or foreign_keys: wait; otherwise set foreign_keys: check)",
          rows->table().name);
    if (target_.unknown_fields == UnknownFields::ignore) note_ignored_fields(*rows, sample);
    if (!sample.empty()) try_rows(*rows, sample);
  }

  [[nodiscard]] Texts rights_to_write() const {
    Texts rights{"INSERT"};
    const bool upserts = target_.mode == Mode::upsert;
    if (upserts || target_.key_cell || names_conflict()) rights.emplace_back("SELECT");
    if (upserts) rights.emplace_back("UPDATE");
    if (target_.key_cell) rights.emplace_back("DELETE");
    return rights;
  }

  [[nodiscard]] bool names_conflict() const {
    return target_.mode != Mode::insert && !target_.key.empty();
  }

  bool has_rights(const std::string& table, Texts rights) {
    std::erase_if(rights, [&](const std::string& right) {
      return ask(right == "DELETE" ? "SELECT has_table_privilege($1, $2)"
                                   : "SELECT has_any_column_privilege($1, $2)",
                 {{table}, {right}}) != "f";
    });
    if (rights.empty()) return true;
    findings_.fail("this role lacks rights; run GRANT {} ON {} TO {}", join(rights, ", "), table,
                   ask("SELECT quote_ident(current_user)"));
    return false;
  }

  bool has_unique_key(const Table& table) {
    if (!names_conflict()) return true;
    Texts key;
    for (const Column& column : table.columns) {
      if (column.is_key) key.push_back(column.quoted_name);
    }
    const auto planned = connection_.run(
        {{fmt::format("EXPLAIN INSERT INTO {} DEFAULT VALUES ON CONFLICT ({}) DO NOTHING",
                      table.name, join(key, ", "))}},
        deadline_);
    if (planned || planned.error().type != "postgres_42P10") return true;
    findings_.fail(R"("key" needs a unique index; run CREATE UNIQUE INDEX ON {} ({}))", table.name,
                   join(key, ", "));
    return false;
  }

  void try_creating(const TableName& table) {
    const auto may =
        ask("SELECT has_schema_privilege(coalesce(nullif($1, ''), current_schema()), 'CREATE')",
            {{table.schema}});
    if (may == "t") return findings_.ok("{} will be created", table.quoted());
    findings_.fail("{} does not exist, and this role may not create it; create it by hand",
                   table.quoted());
  }

  void try_own_table(const TableName& table, const Texts& rights) {
    const auto exists = has_table(connection_, table.quoted(), deadline_);
    if (!exists) return findings_.fail("{}", exists.error().message);
    if (!*exists) return try_creating(table);
    has_rights(table.quoted(), rights);
  }

  void note_ignored_fields(Rows& rows, Batch sample) {
    constexpr size_t most_named = 20;
    std::set<std::string> ignored;
    for (const Item* item : sample) {
      const auto fields = item->cells.subspan(target_.first_data_cell + target_.columns.size());
      for (size_t i = 0; i < fields.size() && ignored.size() < most_named; i += 2) {
        if (!rows.knows(fields[i].text(), i / 2)) ignored.insert(printable(fields[i].text(), 100));
      }
    }
    if (ignored.empty()) return;
    findings_.warn("{} has no column for these fields, which will be left out: {}",
                   rows.table().name, join(Texts{ignored.begin(), ignored.end()}, ", "));
  }

  // Why the server would refuse the row, as far as its columns tell. Empty if it would not.
  std::string fault_of(const Rows& rows, size_t row) {
    const auto& columns = rows.table().columns;
    for (size_t i = 0; i < columns.size() && !rows.is_delete(row); ++i) {
      const Cell::Kind kind = rows[row][i].kind();
      if (columns[i].is_not_null && !columns[i].is_generated && !rows.names_parent(i) &&
          (kind == Cell::Kind::null || (kind == Cell::Kind::absent && !columns[i].has_default)))
        return fmt::format("column {} is NOT NULL, and gets no value", columns[i].name);
    }
    const auto probed = connection_.run(probe_statements(rows, row), deadline_);
    if (probed) return "";
    return fmt::format("column {}: {}", columns.at(probed.error().item.value_or(0)).name,
                       probed.error().message);
  }

  void try_rows(Rows& rows, Batch sample) {
    std::vector<const Item*> items{sample.begin(), sample.end()};
    std::erase_if(items, [this](const Item* item) { return target_.truncates(*item); });
    Texts faults;
    for (const Failure& failure : rows.load(items).failed) {
      const bool gets_column =
          failure.type == "unknown_field" && target_.unknown_fields == UnknownFields::add_columns;
      if (!gets_column) faults.push_back(failure.message);
    }
    for (size_t row = 0; row < rows.size(); ++row) {
      if (std::string fault = fault_of(rows, row); !fault.empty())
        faults.push_back(std::move(fault));
    }
    const std::string rows_tried = count_of(sample.size(), "sampled row") +
                                   (target_.parent_column_count > 0 ? " of " + target_.table : "");
    if (faults.empty()) return findings_.ok("the columns take {}", rows_tried);
    if (faults.size() == sample.size())
      return findings_.fail("the columns take none of {}: {}", rows_tried, faults.front());
    findings_.warn("the columns refuse {} of {}: {}", faults.size(), rows_tried, faults.front());
  }

  const Target& target_;
  Connection& connection_;
  Findings& findings_;
  Deadline deadline_;
};

}  // namespace

void inspect(const Target& target, Batch sample, Findings& findings, Deadline deadline) {
  auto connection = Connection::open(target.connection, deadline);
  if (!connection) return findings.fail("{}", connection.error().message);
  Inspection{target, *connection, findings, deadline}.run(sample);
  if (target.is_exactly_once || target.id_cell || target.mode != Mode::insert) return;
  findings.warn("it is not idempotent, so a crash can {} twice; {}",
                target.sql.empty() ? "insert a row" : "run the statement for a record",
                target.sql.empty() ? "set mode: upsert, or delivery: exactly_once"
                                   : "if that does harm, set delivery: exactly_once");
}

}  // namespace penstock::postgres
