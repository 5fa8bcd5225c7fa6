#include "postgres/refused_rows.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/text.h"
#include "base/units.h"
#include "postgres/binary_values.h"
#include "postgres/errors.h"
#include "postgres/statements.h"

namespace penstock::postgres {
namespace {

// Each CHECK's condition, once for each column that it reads.
constexpr std::string_view checks_query = R"(
SELECT pg_get_expr(conbin, conrelid), attname FROM pg_constraint
JOIN pg_attribute ON attrelid = conrelid AND attnum = ANY (conkey)
WHERE conrelid = to_regclass($1) AND contype = 'c')";

bool breaks_constraint(const Failure& failure) {
  return failure.type == "postgres_23514" || failure.type == "postgres_23502";
}

Shape given_columns(const Rows& rows, size_t row) {
  Shape shape;
  for (size_t i = 0; i < rows[row].size(); ++i) {
    if (rows[row][i].kind() != Cell::Kind::absent) shape.push_back(i);
  }
  return shape;
}

class RefusalSearch {
 public:
  RefusalSearch(Connection& connection, const Target& target, const Rows& rows, Deadline deadline)
      : connection_(connection),
        target_(target),
        rows_(rows),
        deadline_(deadline),
        patience_(Clock::now() + (deadline - Clock::now()) / 4) {}

  SinkResult<std::vector<Failure>> run() {
    SinkResult<> done;
    for (size_t column = 0; done && column < table().columns.size(); ++column)
      done = suspect_values(column);
    if (done && table().has_checks) done = suspect_by_checks();
    if (!done) return std::unexpected(std::move(done.error()));
    suspect_nulls();
    auto refused = try_suspects();
    if (!refused || refused->empty()) return refused;
    // The trials prove nothing if they were made for another definition of the table.
    const auto current = are_current(connection_, {&table()}, deadline_);
    if (!current) return std::unexpected(current.error());
    if (!current->front()) refused->clear();
    return refused;
  }

 private:
  using Values = std::span<const std::string_view>;
  using Rejections = std::vector<std::optional<Failure>>;

  // A value that its column's type has refused.
  struct BadValue {
    size_t column = 0;
    std::string error_type;
  };

  [[nodiscard]] const Table& table() const { return rows_.table(); }

  // Those that there was no time for count as accepted.
  SinkResult<Rejections> try_each(std::span<const Statement> statements) {
    constexpr size_t most_at_once = 500;
    Rejections all;
    while (all.size() < statements.size() && Clock::now() < patience_) {
      const auto rest = statements.subspan(all.size());
      // The first goes alone, since each would wait its own time for a locked table.
      const size_t count = all.empty() ? 1 : std::min(rest.size(), most_at_once);
      auto some = connection_.try_each(rest.first(count), [](const QueryResult&) {}, deadline_);
      if (!some) return some;
      std::ranges::move(*some, std::back_inserter(all));
    }
    all.resize(statements.size());
    return all;
  }

  // The distinct values that only the server can judge.
  [[nodiscard]] std::vector<std::string_view> doubtful_values(size_t position) const {
    const Column& column = table().columns[position];
    const bool has_limits = column.type_modifier != "-1" || column.kind == TypeKind::json;
    const BinaryEncoder encode = has_limits ? nullptr : binary_encoder_for(column);
    std::vector<std::string_view> values;
    std::string encoded;
    for (size_t row = 0; row < rows_.size(); ++row) {
      const Cell& cell = rows_[row][position];
      encoded.clear();
      if (cell.kind() == Cell::Kind::text && (encode == nullptr || !encode(cell.text(), encoded)))
        values.push_back(cell.text());
    }
    std::ranges::sort(values);
    values.erase(std::ranges::unique(values).begin(), values.end());
    return values;
  }

  // Probes all of a column's values together, and then ever smaller groups of those that fail.
  SinkResult<> suspect_values(size_t column) {
    constexpr size_t parts = 8;
    const auto values = doubtful_values(column);
    std::map<std::string_view, std::string> bad;
    for (std::vector<Values> groups(values.empty() ? 0 : 1, values); !groups.empty();) {
      std::vector<Statement> probes;
      probes.reserve(groups.size());
      for (const Values group : groups)
        probes.push_back(probe_values(table().columns[column], group));
      const auto rejections = try_each(probes);
      if (!rejections) return std::unexpected(rejections.error());
      std::vector<Values> smaller;
      for (size_t i = 0; i < groups.size(); ++i) {
        const auto& rejection = rejections->at(i);
        if (!rejection) continue;
        const size_t size = groups[i].size();
        if (size == 1) bad[groups[i].front()] = rejection->type;
        const size_t step = (size + parts - 1) / parts;
        for (size_t first = 0; size > 1 && first < size; first += step)
          smaller.push_back(groups[i].subspan(first, std::min(step, size - first)));
      }
      groups = std::move(smaller);
    }
    for (size_t row = 0; !bad.empty() && row < rows_.size(); ++row) {
      const Cell& cell = rows_[row][column];
      const auto found = cell.kind() == Cell::Kind::text ? bad.find(cell.text()) : bad.end();
      if (found != bad.end()) suspects_.try_emplace(row, BadValue{column, found->second});
    }
    return {};
  }

  // A column that a row lacks counts as NULL here, which is good enough to pick suspects.
  SinkResult<> suspect_by_checks() {
    const auto checks = connection_.run({{std::string{checks_query}, {{table().name}}}}, deadline_);
    if (!checks) return std::unexpected(as_outage(checks.error()));
    std::set<std::string> conditions;
    std::set<size_t> columns;
    for (int i = 0; i < checks->front().rows(); ++i) {
      const auto column = table().find(checks->front().text(i, 1), Names::exact);
      if (!column) return {};
      columns.insert(*column);
      conditions.insert(fmt::format("({}) IS FALSE", checks->front().text(i, 0)));
    }
    std::vector<size_t> chosen;
    for (size_t row = 0; row < rows_.size(); ++row) {
      if (!suspects_.contains(row) && !rows_.is_delete(row)) chosen.push_back(row);
    }
    if (chosen.empty() || columns.empty()) return {};
    const Statement query =
        matching_rows_query(rows_, chosen, {columns.begin(), columns.end()},
                            join(std::vector(conditions.begin(), conditions.end()), " OR "));
    const auto note = [&](const QueryResult& found) {
      for (int i = 0; i < found.rows(); ++i)
        suspects_[chosen.at(static_cast<size_t>(parse_integer(found.text(i, 0)).value()))];
    };
    // A condition may read the whole row, or need a privilege, which says nothing about the batch.
    const auto asked = connection_.try_each({&query, 1}, note, deadline_);
    if (asked || asked.error().type.starts_with("postgres_42")) return {};
    return std::unexpected(asked.error());
  }

  void suspect_nulls() {
    for (size_t i = 0; i < table().columns.size(); ++i) {
      const Column& column = table().columns[i];
      // An upsert's stored row may have what the record lacks.
      const bool must_be_given = !column.has_default && target_.mode != Mode::upsert;
      for (size_t row = 0; column.is_not_null && row < rows_.size(); ++row) {
        const Cell::Kind kind = rows_[row][i].kind();
        if (kind == Cell::Kind::null || (kind == Cell::Kind::absent && must_be_given))
          suspects_[row];
      }
    }
  }

  // The suspects that fare the same alone as after the rows before them.
  [[nodiscard]] std::vector<RowGroup> independent_suspects() const {
    std::vector<RowGroup> groups;
    std::vector<size_t> first_rows;
    for (const auto& [row, bad_value] : suspects_) {
      if (rows_.is_delete(row)) continue;
      Shape shape = given_columns(rows_, row);
      if (target_.mode == Mode::upsert && updates_first(table(), shape)) {
        // An earlier row that was left out as a duplicate may be written after all.
        if (target_.id_cell) continue;
        if (first_rows.empty()) first_rows = first_of_their_keys(rows_);
        if (!std::ranges::binary_search(first_rows, row)) continue;
      }
      groups.push_back({std::move(shape), {row}});
    }
    return groups;
  }

  SinkResult<std::vector<Failure>> try_suspects() {
    const std::vector<RowGroup> groups = independent_suspects();
    std::vector<Statement> trials;
    for (RowStatement& each : group_statements(rows_, target_, groups))
      trials.push_back(std::move(each.statement));
    auto rejections = try_each(trials);
    if (!rejections) return std::unexpected(std::move(rejections.error()));
    std::vector<Failure> refused;
    for (size_t i = 0; i < groups.size(); ++i) {
      auto& rejection = rejections->at(i);
      if (!rejection) continue;
      const size_t row = groups[i].rows.front();
      const auto& bad_value = suspects_.at(row);
      if (bad_value && bad_value->error_type == rejection->type) {
        rejection->message.insert(
            0, fmt::format("column {}: ", table().columns[bad_value->column].name));
      } else if (!breaks_constraint(*rejection)) {
        continue;
      }
      refused.emplace_back(std::move(*rejection)).item = row;
    }
    return refused;
  }

  Connection& connection_;
  const Target& target_;
  const Rows& rows_;
  Deadline deadline_;
  // The search ends early enough to leave time for the write.
  Deadline patience_;
  // By row.
  std::map<size_t, std::optional<BadValue>> suspects_;
};

}  // namespace

SinkResult<std::vector<Failure>> find_refused(Connection& connection, const Target& target,
                                              const Rows& rows, Deadline deadline) {
  return RefusalSearch{connection, target, rows, deadline}.run();
}

bool RefusalForecast::note_rejection(const Failure& failure) {
  if (!failure.type.starts_with("postgres_22") && !breaks_constraint(failure)) return false;
  if (rejections_to_ignore_ > 0) {
    --rejections_to_ignore_;
    return false;
  }
  follows_rejection_ = true;
  return true;
}

bool RefusalForecast::expects_some() {
  const bool is_skipped = std::exchange(skips_next_, false);
  return follows_rejection_ || (searches_left_ > 0 && !is_skipped);
}

void RefusalForecast::note_search(bool has_found, bool comes_again) {
  constexpr int searches_after_a_find = 3;
  constexpr int rejections_after_a_miss = 50;
  if (std::exchange(follows_rejection_, false) && !has_found)
    rejections_to_ignore_ = rejections_after_a_miss;
  searches_left_ = has_found ? searches_after_a_find : std::max(searches_left_ - 1, 0);
  skips_next_ = has_found && comes_again;
}

}  // namespace penstock::postgres
