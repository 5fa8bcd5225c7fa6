#include "postgres/record_order.h"

#include <algorithm>
#include <set>

#include "postgres/errors.h"

namespace penstock::postgres {
namespace {

bool needs_order_alone(const TableUse& use, Mode mode) {
  const Dependencies& on = use.table->dependencies;
  const auto may_change_reference = [](const Column& column) {
    return column.is_referenced && !column.is_key;
  };
  return on.runs_code_on_insert || on.checks_after_statement ||
         (use.has_deletes && (on.runs_code_on_delete || on.is_referenced)) ||
         (mode == Mode::upsert && (on.runs_code_on_update ||
                                   std::ranges::any_of(use.table->columns, may_change_reference)));
}

// Lists the deferred constraints of all tables, since a trigger, a cascade or a statement may write
// to any table. `SET CONSTRAINTS` takes only names in schemas that the role may use, and applies to
// all constraints of that name in the schema.
constexpr std::string_view listing_deferred = R"(
WITH named AS (
  SELECT connamespace, conname, bool_or(condeferred) AS is_deferred,
         bool_and(condeferred) AND has_schema_privilege(connamespace, 'USAGE') AS is_nameable
  FROM pg_constraint
  WHERE conname IN (SELECT conname FROM pg_constraint WHERE condeferred)
    AND NOT pg_is_other_temp_schema(connamespace)
  GROUP BY 1, 2)
SELECT CASE WHEN bool_and(is_nameable) AND count(*) <= 100
            THEN string_agg(format('%s.%I', connamespace::regnamespace, conname), ', ')
            ELSE 'ALL' END
FROM named WHERE is_deferred AND EXISTS (SELECT FROM pg_trigger WHERE tginitdeferred)
HAVING count(*) > 0)";

// The INITIALLY DEFERRED constraints, as a list for `SET CONSTRAINTS`. Empty if there are none.
SinkResult<std::string> deferred_constraints(Connection& connection, Deadline deadline) {
  const auto found = connection.run({{std::string{listing_deferred}}}, deadline);
  if (!found) return std::unexpected(as_outage(found.error()));
  return found->front().rows() > 0 ? std::string{found->front().text(0, 0)} : "";
}

}  // namespace

bool needs_order(const std::vector<TableUse>& uses, Mode mode) {
  const auto any = [&](bool Dependencies::* flag) {
    return std::ranges::any_of(uses,
                               [&](const TableUse& use) { return use.table->dependencies.*flag; });
  };
  // Names that differ in case can stand for one table.
  std::set<std::string_view> names;
  for (const TableUse& use : uses) names.insert(use.table->name);
  if (names.size() < uses.size()) return true;
  const bool may_be_linked =
      uses.size() > 1 &&
      ((any(&Dependencies::has_foreign_key) && any(&Dependencies::is_referenced)) ||
       (any(&Dependencies::is_parent) && any(&Dependencies::is_child)));
  return may_be_linked || std::ranges::any_of(uses, [&](const TableUse& use) {
           return needs_order_alone(use, mode);
         });
}

bool commit_together(const Target& target, const Item& one, const Item& other) {
  return target.is_exactly_once && one.message == other.message;
}

SinkResult<> run_in_order(Connection& connection, const Target& target, Batch batch,
                          std::vector<ItemStatement> statements, Deadline deadline) {
  const auto deferred = statements.size() > 1 ? deferred_constraints(connection, deadline) : "";
  if (!deferred) return std::unexpected(deferred.error());
  std::vector<Statement> sent;
  std::vector<std::optional<size_t>> suspects;
  for (size_t i = 0; i < statements.size(); ++i) {
    auto& [statement, first, last] = statements[i];
    sent.push_back(std::move(statement));
    if (!deferred->empty() && i + 1 < statements.size() &&
        !commit_together(target, *batch[last], *batch[statements[i + 1].first])) {
      sent.push_back({"SET CONSTRAINTS ALL IMMEDIATE"});
      sent.push_back({fmt::format("SET CONSTRAINTS {} DEFERRED", *deferred)});
    }
    suspects.resize(sent.size(), first == last ? std::optional{first} : std::nullopt);
  }
  auto ran = connection.run(sent, [](const QueryResult&) {}, deadline);
  if (!ran) {
    // Only a rejection names an item, since a timeout hits whichever statement happens to be
    // running.
    auto& item = ran.error().item;
    item = item && ran.error().verdict == Verdict::rejected ? suspects[*item] : std::nullopt;
  }
  return ran;
}

}  // namespace penstock::postgres
