#include <algorithm>
#include <map>

#include "base/log.h"
#include "postgres/errors.h"
#include "postgres/loader.h"
#include "postgres/new_columns.h"
#include "postgres/row_sender.h"
#include "postgres/statements.h"
#include "sink/selection.h"

namespace penstock::postgres {
namespace {

bool is_name_taken(const Failure& failure) {
  return failure.type == "postgres_42809" || failure.type == "postgres_42710" ||
         failure.type == "postgres_42P07";
}

class TableLoader final : public Loader {
 public:
  explicit TableLoader(const Target& target) : target_(target) {}

  SinkResult<> get_ready(Connection& connection, Batch batch, Deadline deadline) override {
    // Records may choose the tables, so what is kept of them is bounded.
    constexpr size_t most_remembered = 1000;
    if (tables_.size() > most_remembered) tables_.clear();
    auto groups = by_table(batch);
    if (batch.empty() && !target_.table_cell) groups.emplace_back(target_.table, Selection{});
    for (const auto& [name, items] : groups) {
      auto ready = get_table_ready(connection, std::string{name}, items.batch(), deadline);
      if (!ready) return std::unexpected(items.in_whole(std::unexpected(ready.error())).error());
    }
    return {};
  }

  WriteResult load(Connection& connection, Batch batch, Deadline deadline) override {
    Written all;
    for (const auto& [name, items] : by_table(batch)) {
      const auto found = tables_.find(name);
      // A table that is yet to be created has nothing to delete.
      if (found == tables_.end()) continue;
      auto written = items.in_whole(load_table(connection, found->second, items.batch(), deadline));
      if (!written) return written;
      if (target_.table_cell) found->second.rows.clear();
      std::ranges::move(written->failed, std::back_inserter(all.failed));
      all.ignored_fields += written->ignored_fields;
    }
    return all;
  }

  bool look_into(Connection& connection, Failure& failure, Deadline deadline) override {
    const Rows* rows = std::exchange(failed_, nullptr);
    // A rejected batch is only halved, and each half is checked anew.
    if (rows == nullptr ||
        (rows->size() > 1 && failure.verdict == Verdict::rejected && !failure.item))
      return false;
    if (!is_current(connection, rows->table(), deadline).value_or(true)) return true;
    const bool is_about_value = failure.type.starts_with("postgres_22") ||
                                failure.type == "postgres_23514" ||
                                failure.type == "postgres_42601";
    if (rows->size() > 1 || !is_about_value || failure.message.starts_with("column ")) return false;
    const auto probed = connection.run(probe_statements(*rows, 0), deadline);
    if (!probed && probed.error().type == failure.type && probed.error().item)
      failure.message.insert(
          0, fmt::format("column {}: ", rows->table().columns.at(*probed.error().item).name));
    return false;
  }

 private:
  struct KnownTable {
    Rows rows;
    RowSender sender;
  };
  using Groups = std::vector<std::pair<std::string_view, Selection>>;

  // In the order of their first items.
  [[nodiscard]] Groups by_table(Batch batch) const {
    Groups groups;
    std::map<std::string_view, size_t> positions;
    for (size_t i = 0, current = 0; i < batch.size(); ++i) {
      const std::string_view name =
          target_.table_cell ? batch[i]->cells[*target_.table_cell].text() : target_.table;
      if (groups.empty() || groups[current].first != name) {
        current = positions.try_emplace(name, groups.size()).first->second;
        if (current == groups.size()) groups.emplace_back(name, Selection{});
      }
      groups[current].second.add(batch, i);
    }
    return groups;
  }

  static SinkResult<bool> is_current(Connection& connection, const Table& table,
                                     Deadline deadline) {
    const auto answers = connection.run({signature_query(table)}, deadline);
    if (!answers) return std::unexpected(as_outage(answers.error()));
    return answers->front().rows() == 1 && answers->front().text(0, 0) == table.signature;
  }

  // Where records choose the table, one that does not fit may be the record's fault.
  [[nodiscard]] std::unexpected<Failure> unfit(Failure failure) const {
    failure.blameless = !target_.table_cell;
    if (target_.table_cell) failure.item = 0;
    return std::unexpected(std::move(failure));
  }

  // Null if the table does not exist.
  SinkResult<Rows*> learn(Connection& connection, const std::string& name, Deadline deadline) {
    if (const auto known = tables_.find(name); known != tables_.end()) {
      const auto current = is_current(connection, known->second.rows.table(), deadline);
      if (!current) return std::unexpected(current.error());
      if (*current) return &known->second.rows;
      tables_.erase(known);
    }
    auto table = read_table(target_.connection, parse_table_name(name).value(), deadline);
    if (!table) return std::unexpected(table.error());
    if (!*table) return nullptr;
    auto rows = Rows::for_table(target_, std::move(**table));
    if (!rows) return unfit(rows.error());
    return &tables_.emplace(name, KnownTable{std::move(*rows)}).first->second.rows;
  }

  SinkResult<> get_table_ready(Connection& connection, const std::string& name, Batch batch,
                               Deadline deadline) {
    failed_ = nullptr;
    const auto rows = learn(connection, name, deadline);
    if (!rows) return std::unexpected(rows.error());
    if (*rows == nullptr) return create(connection, name, batch, deadline);
    if (target_.unknown_fields != UnknownFields::add_columns) return {};
    const auto adding = adding_statements(target_, **rows, batch);
    return adding.empty() ? SinkResult<>{} : define(connection, name, adding, deadline);
  }

  SinkResult<> create(Connection& connection, const std::string& name, Batch batch,
                      Deadline deadline) {
    if (!target_.creates_table) return unfit(missing_table(target_, name));
    const auto first =
        std::ranges::find_if(batch, [this](const Item* item) { return !target_.deletes(*item); });
    if (first == batch.end()) return {};
    auto creating = creating_statements(target_, parse_table_name(name).value(), batch);
    if (!creating)
      return std::unexpected(
          Failure::of_item(static_cast<size_t>(first - batch.begin()), creating.error()));
    return define(connection, name, *creating, deadline);
  }

  SinkResult<> define(Connection& connection, const std::string& name,
                      const std::vector<Statement>& statements, Deadline deadline) {
    const auto defined = connection.transact(statements, deadline);
    if (!defined && target_.table_cell && is_name_taken(defined.error()))
      return std::unexpected(Failure::of_item(
          0, {"invalid_table", fmt::format("the name {} is taken by something that is no table: {}",
                                           name, defined.error().message)}));
    if (!defined)
      return std::unexpected(as_outage(
          defined.error(),
          fmt::format("create or change table {} by hand, or let this role do it", name)));
    const bool is_new = !tables_.contains(name);
    log::info(R"(sink "{}" ran: {})", target_.sink_name,
              is_new ? statements.at(1).sql : statements.back().sql);
    const auto rows = learn(connection, name, deadline);
    if (!rows) return std::unexpected(rows.error());
    if (*rows == nullptr)
      return std::unexpected(Failure::down(
          "postgres_42P01", fmt::format("table {} was dropped just after it was made", name)));
    return {};
  }

  WriteResult load_table(Connection& connection, KnownTable& table, Batch batch,
                         Deadline deadline) {
    auto& [rows, sender] = table;
    Written all;
    for (size_t first = 0, end = 0; first < batch.size(); first = end) {
      // Only an upsert can sort writes and deletes by their keys.
      const auto goes_along = [&](const Item* item) {
        return target_.mode == Mode::upsert ||
               target_.deletes(*item) == target_.deletes(*batch[first]);
      };
      while (end < batch.size() && goes_along(batch[end])) ++end;
      Written written = rows.load(batch.subspan(first, end - first));
      auto sent = sender.send(connection, target_, rows, deadline);
      if (!sent) {
        failed_ = &rows;
        auto& row = sent.error().item;
        row = row && *row < rows.size() ? std::optional{first + rows.item_of(*row)} : std::nullopt;
        return std::unexpected(std::move(sent.error()));
      }
      for (Failure& failure : *sent) {
        failure.item = rows.item_of(failure.item.value());
        written.failed.push_back(std::move(failure));
      }
      for (Failure& failure : written.failed)
        all.failed.emplace_back(std::move(failure)).item.value() += first;
      all.ignored_fields += written.ignored_fields;
    }
    return all;
  }

  const Target& target_;
  // By the name that the settings give.
  std::map<std::string, KnownTable, std::less<>> tables_;
  // Those that the server last refused.
  const Rows* failed_ = nullptr;
};

}  // namespace

std::unique_ptr<Loader> make_table_loader(const Target& target) {
  return std::make_unique<TableLoader>(target);
}

Failure missing_table(const Target& target, const std::string& name) {
  return Failure::down(
      "postgres_42P01",
      fmt::format(R"(table {} does not exist; create it, or correct "table" at {})", name,
                  target.table_setting));
}

}  // namespace penstock::postgres
