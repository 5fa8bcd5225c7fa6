// A truncate comes in one partition, and the rows that it removes in any. So on a topic of several,
// each row keeps its position in the source's log, and each table that of its latest truncate.

#include <algorithm>

#include "base/units.h"
#include "kafka/topic_reader.h"
#include "postgres/errors.h"
#include "postgres/known_tables.h"
#include "postgres/loader.h"
#include "postgres/own_table.h"

namespace penstock::postgres {
namespace {

constexpr int truncated_format_version = 1;

constexpr std::string_view truncated_definition = R"(
CREATE TABLE IF NOT EXISTS {} (
  group_id text, sink text, table_name text,
  source_position bigint NOT NULL,
  record_timestamp bigint NOT NULL,
  format_version integer NOT NULL DEFAULT 1,
  PRIMARY KEY (group_id, sink, table_name)))";

constexpr std::string_view store_truncate_sql = R"(
INSERT INTO {} AS stored (group_id, sink, table_name, source_position, record_timestamp)
VALUES ($1, $2, $3, $4, $5) ON CONFLICT (group_id, sink, table_name) DO UPDATE
SET source_position = EXCLUDED.source_position, record_timestamp = EXCLUDED.record_timestamp
WHERE (stored.record_timestamp, stored.source_position) <
      (EXCLUDED.record_timestamp, EXCLUDED.source_position))";

constexpr std::string_view read_truncates_sql = R"(
SELECT table_name, source_position, record_timestamp, format_version FROM {}
WHERE group_id = $1 AND sink = $2 AND table_name = ANY ($3::text[]))";

struct Truncate {
  // A source whose log begins anew, as after a failover, repeats old positions. Its records are
  // told by their later timestamps, since they must not be dropped.
  [[nodiscard]] bool removes(std::optional<int64_t> row_position, const Message& message) const {
    constexpr int64_t clock_slack_ms = 10'000;
    return row_position && *row_position <= position &&
           message.timestamp - clock_slack_ms <= timestamp;
  }

  int64_t position = 0;
  int64_t timestamp = 0;
};

class TruncatingLoader final : public Loader {
 public:
  TruncatingLoader(const Target& target, const SinkContext& context, std::unique_ptr<Loader> rows)
      : target_(target), source_(context.source), group_(context.group()), rows_(std::move(rows)) {}

  SinkResult<> get_ready(Connection& connection, Batch batch, Deadline deadline) override {
    for (size_t i = 0; i < batch.size(); ++i) {
      auto usable = target_.truncates(*batch[i]) ? check_truncate(*batch[i], i) : SinkResult<>{};
      if (!usable) return usable;
    }
    if (has_positions()) {
      auto ready =
          ensure_own_table(connection, own_table(), "table",
                           {fmt::format(truncated_definition, own_table())}, target_.log, deadline);
      if (!ready) return ready;
    }
    return rows_->get_ready(connection, batch, deadline);
  }

  WriteResult load(Connection& connection, Batch batch, Deadline deadline) override {
    const auto is_truncate = [this](const Item* item) { return target_.truncates(*item); };
    if (!has_positions() && std::ranges::none_of(batch, is_truncate))
      return rows_->load(connection, batch, deadline);
    latest_.clear();
    if (auto read = has_positions() ? read_truncates(connection, batch, deadline) : SinkResult<>{};
        !read)
      return std::unexpected(read.error());
    Written all;
    for (size_t i = 0; i < batch.size(); ++i) {
      Selection kept;
      for (; i < batch.size() && !is_truncate(batch[i]); ++i) {
        if (!is_removed(*batch[i])) kept.add(batch, i);
      }
      auto written = kept.batch().empty()
                         ? Written{}
                         : kept.in_whole(rows_->load(connection, kept.batch(), deadline));
      if (!written) return written;
      all.add(std::move(*written));
      if (i == batch.size()) break;
      if (auto applied = truncate(connection, *batch[i], deadline); !applied) {
        applied.error().item =
            applied.error().verdict == Verdict::rejected ? std::optional{i} : std::nullopt;
        return std::unexpected(std::move(applied.error()));
      }
    }
    return all;
  }

  bool look_into(Connection& connection, Failure& failure, Deadline deadline) override {
    return std::exchange(has_missed_table_, false) ||
           rows_->look_into(connection, failure, deadline);
  }

 private:
  [[nodiscard]] bool has_positions() const { return !target_.source_position.empty(); }
  [[nodiscard]] std::string own_table() const { return target_.truncated_table.quoted(); }

  [[nodiscard]] std::string_view table_of(const Item& item) const {
    return target_.table_cell ? item.cells[*target_.table_cell].text() : target_.table;
  }

  [[nodiscard]] std::optional<int64_t> position_of(const Item& item) const {
    return parse_integer(item.cells[target_.first_data_cell + target_.columns.size() - 1].text());
  }

  [[nodiscard]] bool is_removed(const Item& item) const {
    const auto latest = latest_.find(table_of(item));
    return latest != latest_.end() && latest->second.removes(position_of(item), *item.message);
  }

  [[nodiscard]] SinkResult<> check_truncate(const Item& item, size_t place) const {
    const auto refused = [&](std::string_view reason) {
      return std::unexpected(Failure::of_item(
          place, {"truncate", fmt::format("the source of table {} was truncated, but {}",
                                          table_of(item), reason)}));
    };
    if (!target_.children.empty())
      return refused(R"(a sink with "children" cannot apply that; empty the tables by hand)");
    if (target_.id_cell)
      return refused(
          R"("deduplicate" would skip the rows after it if both were sent again; empty the table by hand)");
    if (target_.merges_topics)
      return refused(
          "the table has the rows of other topics too; delete those of this topic by hand");
    if (has_positions())
      return position_of(item) ? SinkResult<>{} : refused("the event has no position in its log");
    const auto reader = kafka::TopicReader::open(source_);
    if (!reader) return std::unexpected(Failure::down("truncate", reader.error()));
    if (target_.keeps_partition_order &&
        (*reader)->partitions(item.message->partition->topic).size() == 1)
      return {};
    return refused(
        "that cannot be ordered among the rows; it needs a topic of one partition with order: "
        R"(partition, or "source_position")");
  }

  // Waits for the truncates of the batch's tables that other lanes are applying, and makes them
  // wait for this batch.
  SinkResult<> read_truncates(Connection& connection, Batch batch, Deadline deadline) {
    auto groups = by_table(target_, batch);
    // All lanes lock in one order, so they do not deadlock.
    std::ranges::sort(groups, {}, &TableItems::name);
    std::vector<Statement> statements;
    TextArray names{groups.size()};
    for (const TableItems& group : groups) {
      const bool truncates = std::ranges::any_of(
          group.items.batch(), [this](const Item* item) { return target_.truncates(*item); });
      statements.push_back(
          {fmt::format(
               "SELECT pg_advisory_xact_lock{}(hashtext('penstock truncates'), hashtext($1))",
               truncates ? "" : "_shared"),
           {{std::string{group.name}}}});
      names.add(group.name);
    }
    statements.push_back({fmt::format(read_truncates_sql, own_table()),
                          {{group_}, {target_.sink_name}, names.take()}});
    const auto answers = connection.run(statements, deadline);
    if (!answers) return std::unexpected(as_outage(answers.error()));
    const QueryResult& found = answers->back();
    for (int row = 0; row < found.rows(); ++row) {
      const auto number = [&](int column) {
        return parse_integer(found.text(row, column)).value_or(0);
      };
      if (number(3) > truncated_format_version) {
        return std::unexpected(Failure::down(
            "truncate",
            fmt::format("{} has format version {}; upgrade Penstock", own_table(), number(3))));
      }
      latest_[std::string{found.text(row, 0)}] = {number(1), number(2)};
    }
    return {};
  }

  // Such rows were written before the column was, and may be older or newer than the truncate.
  static SinkResult<> check_positions(Connection& connection, const Table& table,
                                      const Column& column, Deadline deadline) {
    const auto found = connection.run(
        {{fmt::format("SELECT FROM {} WHERE {} IS NULL LIMIT 1", table.name, column.quoted_name)}},
        deadline);
    if (!found) return std::unexpected(found.error());
    if (found->front().rows() == 0) return {};
    return std::unexpected(Failure::rejected(
        "truncate",
        fmt::format("the source of table {} was truncated, but some rows have no position in {}; "
                    "set it to 0 "
                    "in the rows from before the truncate and to {} in the others, and replay this",
                    table.name, column.quoted_name, INT64_MAX)));
  }

  // DELETE works where TRUNCATE does not: on a table that others refer to, and beside its readers.
  SinkResult<> truncate(Connection& connection, const Item& item, Deadline deadline) {
    const std::string name{table_of(item)};
    const Table* table = rows_->find_table(name);
    if (table == nullptr) {
      const auto tables =
          read_tables(target_.connection, {parse_table_name(name).value()}, deadline);
      if (!tables) return std::unexpected(tables.error());
      has_missed_table_ = tables->front().has_value();
      if (has_missed_table_)
        return std::unexpected(
            Failure::down("truncate", "another lane has just made table " + name));
    }
    std::vector<Statement> statements;
    if (table != nullptr) statements.push_back({"DELETE FROM " + table->name});
    if (has_positions()) {
      const Truncate applied{position_of(item).value(), item.message->timestamp};
      const Parameter position{std::to_string(applied.position)};
      if (table != nullptr) {
        const Column& column =
            table->columns.at(table->find(target_.source_position, target_.names).value());
        if (auto known = check_positions(connection, *table, column, deadline); !known)
          return known;
        statements.front().sql += fmt::format(" WHERE {} <= $1::bigint", column.quoted_name);
        statements.front().parameters = {position};
      }
      statements.push_back(
          {fmt::format(store_truncate_sql, own_table()),
           {{group_}, {target_.sink_name}, {name}, position, {std::to_string(applied.timestamp)}}});
      Truncate& latest = latest_.try_emplace(name, applied).first->second;
      if (std::pair{latest.timestamp, latest.position} <
          std::pair{applied.timestamp, applied.position})
        latest = applied;
    }
    if (statements.empty()) return {};
    return connection.run(statements, [](const QueryResult&) {}, deadline);
  }

  const Target& target_;
  kafka::SourceSettings source_;
  std::string group_;
  std::unique_ptr<Loader> rows_;
  // For the tables of the batch that is being loaded, by their names in the settings.
  std::map<std::string, Truncate, std::less<>> latest_;
  bool has_missed_table_ = false;
};

}  // namespace

std::unique_ptr<Loader> make_truncating_loader(const Target& target, const SinkContext& context,
                                               std::unique_ptr<Loader> rows) {
  return std::make_unique<TruncatingLoader>(target, context, std::move(rows));
}

}  // namespace penstock::postgres
