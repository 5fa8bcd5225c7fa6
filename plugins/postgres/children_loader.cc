// Writes records to a parent table and their arrays to child tables. A batch goes in rounds that
// each have a parent only once, so that every version of a parent's children is checked.

#include <algorithm>
#include <deque>

#include "base/units.h"
#include "postgres/child_items.h"
#include "postgres/loader.h"
#include "postgres/statements.h"
#include "sink/selection.h"

namespace penstock::postgres {
namespace {

using RowNumbers = std::vector<size_t>;

struct Child {
  Child(const Target& parent, const ChildTable& own)
      : settings(own), target(child_target(parent, own)), loader(make_table_loader(target)) {}

  // Null if it is yet to be created.
  [[nodiscard]] const Table* table() const { return loader->find_table(settings.table); }

  const ChildTable& settings;
  Target target;
  std::unique_ptr<Loader> loader;
  // The positions of `settings.parent_columns` in the parent.
  Shape parent_columns;
  ChildItems items;
};

// A parent's row as its children need it.
struct Parent {
  // Among the batch's rows.
  size_t row = 0;
  // For each column of the parent. Only those that children refer to need be set.
  std::span<const Cell> cells;
};

class ChildrenLoader final : public Loader {
 public:
  explicit ChildrenLoader(const Target& target)
      : target_(target), parent_(make_table_loader(target)) {
    for (const ChildTable& child : target.children) children_.emplace_back(target, child);
  }

  SinkResult<> get_ready(Connection& connection, Batch batch, Deadline deadline) override {
    rows_.reset();
    last_used_ = nullptr;
    if (auto ready = parent_->get_ready(connection, batch, deadline); !ready) return ready;
    const Table* table = parent_->find_table(target_.table);
    if (table == nullptr) return {};
    auto rows = Rows::for_table(target_, *table);
    if (!rows) return std::unexpected(rows.error());
    rows_ = std::move(*rows);
    linked_.clear();
    for (Child& child : children_) {
      if (auto ready = get_child_ready(connection, child, batch, deadline); !ready) return ready;
    }
    return {};
  }

  WriteResult load(Connection& connection, Batch batch, Deadline deadline) override {
    // A table that is yet to be created has nothing to delete.
    if (!rows_) return Written{};
    auto written = rows_->load(batch, connection, deadline);
    if (!written) return written;
    ignored_fields_ = 0;
    for (const RowNumbers& round : rounds_of_distinct_keys(*rows_, target_, needs_order())) {
      RowNumbers deletes;
      RowNumbers writes;
      for (const size_t row : round) (rows_->is_delete(row) ? deletes : writes).push_back(row);
      storage_.clear();
      auto done = deletes.empty() ? SinkResult<>{} : remove(connection, batch, deletes, deadline);
      if (done && !writes.empty()) done = write(connection, batch, writes, deadline);
      if (!done) return std::unexpected(std::move(done.error()));
    }
    written->ignored_fields += ignored_fields_;
    return written;
  }

  bool look_into(Connection& connection, Failure& failure, Deadline deadline) override {
    Loader* loader = std::exchange(last_used_, nullptr);
    return loader != nullptr && loader->look_into(connection, failure, deadline);
  }

  [[nodiscard]] const Table* find_table(std::string_view name) override {
    return parent_->find_table(name);
  }

 private:
  SinkResult<> get_child_ready(Connection& connection, Child& child, Batch batch,
                               Deadline deadline) {
    child.parent_columns.clear();
    for (const std::string& name : child.settings.parent_columns) {
      const auto column = rows_->table().find(name, target_.names);
      if (!column) return std::unexpected(rows_->find_named(name, "parent").error());
      child.target.column_types[child.settings.own_columns[child.parent_columns.size()]] =
          rows_->table().columns[*column].base_type;
      child.parent_columns.push_back(*column);
      if (std::ranges::count(linked_, *column) == 0) linked_.push_back(*column);
    }
    // Only a change to the table needs the elements this early.
    const auto get_ready_for = [&](Batch parents) -> SinkResult<> {
      child.items.clear();
      const std::vector<Cell> link(child.parent_columns.size());
      for (size_t i = 0; i < parents.size(); ++i) {
        if (auto added = child.items.add(child.settings, *parents[i], i, link); !added)
          return std::unexpected(Failure::of_item(i, std::move(added.error())));
      }
      auto ready = child.loader->get_ready(connection, child.items.batch(), deadline);
      return ready ? ready
                   : std::unexpected(child.items.blame_parent(child.settings, ready.error()));
    };
    if (target_.unknown_fields == UnknownFields::add_columns) return get_ready_for(batch);
    const auto ready = get_ready_for({});
    return ready && child.table() == nullptr ? get_ready_for(batch) : ready;
  }

  // Code in any of the tables could see a parent without its children.
  [[nodiscard]] bool needs_order() const {
    const auto runs_code = [](const Table* table) {
      if (table == nullptr) return false;
      const Dependencies& on = table->dependencies;
      return on.runs_code_on_insert || on.runs_code_on_update || on.runs_code_on_delete ||
             on.checks_after_statement;
    };
    return runs_code(&rows_->table()) || std::ranges::any_of(children_, runs_code, &Child::table);
  }

  SinkResult<> remove(Connection& connection, Batch batch, const RowNumbers& rows,
                      Deadline deadline) {
    const auto parents = has_links(rows) ? as_given(rows) : as_stored(connection, rows, deadline);
    if (!parents) return std::unexpected(parents.error());
    for (const Child& child : children_) {
      if (auto removed = remove_children(connection, child, *parents, deadline); !removed)
        return removed;
    }
    return load_parents(connection, batch, rows, deadline);
  }

  SinkResult<> write(Connection& connection, Batch batch, const RowNumbers& rows,
                     Deadline deadline) {
    // The upsert may change the values that the stored children refer to.
    const auto is_key = [this](size_t column) { return rows_->table().columns[column].is_key; };
    if (target_.mode == Mode::upsert && !std::ranges::all_of(linked_, is_key)) {
      const auto earlier = as_stored(connection, rows, deadline);
      if (!earlier) return std::unexpected(earlier.error());
      for (const Child& child : children_) {
        if (auto removed =
                remove_children(connection, child, with_array(*earlier, child, batch), deadline);
            !removed)
          return removed;
      }
    }
    const auto parents = write_parents(connection, batch, rows, deadline);
    if (!parents) return std::unexpected(parents.error());
    for (Child& child : children_) {
      const std::vector<Parent> chosen = with_array(*parents, child, batch);
      auto done = target_.mode == Mode::upsert
                      ? remove_children(connection, child, chosen, deadline)
                      : SinkResult<>{};
      if (done) done = add_children(connection, child, batch, chosen, deadline);
      if (!done) return done;
    }
    return {};
  }

  [[nodiscard]] bool has_array(size_t row, const Child& child, Batch batch) const {
    return batch[rows_->item_of(row)]->cells[child.settings.cell].kind() != Cell::Kind::absent;
  }

  [[nodiscard]] std::vector<Parent> with_array(std::vector<Parent> parents, const Child& child,
                                               Batch batch) const {
    std::erase_if(parents,
                  [&](const Parent& parent) { return !has_array(parent.row, child, batch); });
    return parents;
  }

  // Returns those that were written and have an array. `version` and `insert_ignore` leave some
  // out.
  SinkResult<std::vector<Parent>> write_parents(Connection& connection, Batch batch,
                                                const RowNumbers& all_rows, Deadline deadline) {
    RowNumbers rows;
    std::ranges::copy_if(all_rows, std::back_inserter(rows), [&](size_t row) {
      return std::ranges::any_of(children_,
                                 [&](const Child& child) { return has_array(row, child, batch); });
    });
    const bool ignores = !rows.empty() && target_.mode == Mode::insert_ignore;
    const bool asks_server =
        !rows.empty() && (ignores || rows_->version_column() || !has_links(rows));
    if (const auto found = asks_server ? check_keys(rows) : SinkResult<>{}; !found)
      return std::unexpected(found.error());
    const auto earlier = ignores ? as_stored(connection, rows, deadline) : std::vector<Parent>{};
    if (!earlier) return earlier;
    if (auto loaded = load_parents(connection, batch, all_rows, deadline); !loaded)
      return std::unexpected(std::move(loaded.error()));
    auto parents = asks_server ? as_stored(connection, rows, deadline) : as_given(rows);
    if (parents) {
      std::erase_if(*parents, [&](const Parent& each) {
        return std::ranges::binary_search(*earlier, each.row, {}, &Parent::row);
      });
    }
    return parents;
  }

  [[nodiscard]] SinkResult<> check_keys(const RowNumbers& rows) const {
    const Shape key = key_of(rows_->table());
    const auto lacking =
        std::ranges::find_if(rows, [&](size_t row) { return key.empty() || !has_all(row, key); });
    if (lacking == rows.end()) return {};
    return std::unexpected(Failure::of_item(
        rows_->item_of(*lacking),
        {"missing_key",
         fmt::format("the children cannot be tied to their parent, since the record has "
                     R"(nothing for the key of {}; set "key" to unique columns that it has)",
                     rows_->table().name)}));
  }

  [[nodiscard]] bool has_all(size_t row, const Shape& columns) const {
    return std::ranges::all_of(
        columns, [&](size_t column) { return (*rows_)[row][column].kind() == Cell::Kind::text; });
  }

  [[nodiscard]] bool has_links(const RowNumbers& rows) const {
    return std::ranges::all_of(rows, [this](size_t row) { return has_all(row, linked_); });
  }

  [[nodiscard]] SinkResult<std::vector<Parent>> as_given(const RowNumbers& rows) const {
    std::vector<Parent> parents;
    parents.reserve(rows.size());
    for (const size_t row : rows) parents.push_back({row, (*rows_)[row]});
    return parents;
  }

  // Those that the table has, in order, unless it has them in a newer version.
  SinkResult<std::vector<Parent>> as_stored(Connection& connection, const RowNumbers& rows,
                                            Deadline deadline) {
    auto answers = connection.run({stored_values_query(*rows_, rows, linked_)}, deadline);
    if (!answers) answers.error().item.reset();
    if (!answers) return std::unexpected(std::move(answers.error()));
    const QueryResult& found = answers->front();
    std::vector<Parent> parents;
    std::vector<Cell> cells(rows_->table().columns.size());
    for (int row = 0; row < found.rows(); ++row) {
      for (int column = 1; const size_t linked : linked_) {
        cells[linked] = {found.is_null(row, column) ? Cell::Kind::null : Cell::Kind::text,
                         storage_.copy(found.text(row, column))};
        ++column;
      }
      const auto place = static_cast<size_t>(parse_integer(found.text(row, 0)).value());
      if (!parents.empty() && parents.back().row == rows.at(place)) {
        return std::unexpected(Failure::of_item(
            rows_->item_of(rows.at(place)),
            {"missing_key",
             fmt::format(
                 R"(several rows of {} have this record's "key", so its children have no one parent; give the key a unique index)",
                 rows_->table().name)}));
      }
      parents.push_back({rows.at(place), storage_.copy(std::span<const Cell>{cells})});
    }
    return parents;
  }

  SinkResult<> load_parents(Connection& connection, Batch batch, const RowNumbers& rows,
                            Deadline deadline) {
    Selection items;
    for (const size_t row : rows) items.add(batch, rows_->item_of(row));
    last_used_ = parent_.get();
    const auto written = items.in_whole(parent_->load(connection, items.batch(), deadline));
    if (written && written->failed.empty()) return {};
    return std::unexpected(written ? written->failed.front() : written.error());
  }

  SinkResult<> remove_children(Connection& connection, const Child& child,
                               const std::vector<Parent>& parents, Deadline deadline) const {
    const Table* table = child.table();
    if (table == nullptr || parents.empty()) return {};
    Shape columns;
    std::vector<Parameter> arrays;
    for (size_t i = 0; i < child.parent_columns.size(); ++i) {
      columns.push_back(table->find(child.settings.own_columns[i], target_.names).value());
      TextArray array{parents.size()};
      for (const Parent& parent : parents)
        array.add(parent.cells[child.parent_columns[i]].nullable());
      arrays.push_back(array.take());
    }
    auto removed = connection.run(
        {{delete_by_columns_sql(*table, columns), std::move(arrays)}}, [](const QueryResult&) {},
        deadline);
    if (!removed) removed.error().item.reset();
    return removed;
  }

  SinkResult<> add_children(Connection& connection, Child& child, Batch batch,
                            const std::vector<Parent>& parents, Deadline deadline) {
    child.items.clear();
    std::vector<Cell> link;
    for (const Parent& parent : parents) {
      const size_t place = rows_->item_of(parent.row);
      link.clear();
      for (const size_t column : child.parent_columns) link.push_back(parent.cells[column]);
      const Cell& array = batch[place]->cells[child.settings.cell];
      // No later record could replace or remove such children.
      const bool is_orphan =
          std::ranges::count(link, Cell::Kind::null, &Cell::kind) > 0 && array.text().contains('{');
      auto added =
          is_orphan
              ? refuse("missing_key",
                       fmt::format(R"(the parent has NULL in a column that "parent" at {} names)",
                                   child.settings.setting))
              : child.items.add(child.settings, *batch[place], place, link);
      if (!added) return std::unexpected(Failure::of_item(place, std::move(added.error())));
    }
    const Batch elements = child.items.batch();
    if (elements.empty()) return {};
    last_used_ = child.loader.get();
    const auto written = child.loader->load(connection, elements, deadline);
    if (!written || !written->failed.empty())
      return std::unexpected(child.items.blame_parent(
          child.settings, written ? written->failed.front() : written.error()));
    ignored_fields_ += written->ignored_fields;
    return {};
  }

  const Target& target_;
  std::unique_ptr<Loader> parent_;
  // Each loader refers to its child's target, so they must not move.
  std::deque<Child> children_;
  // The whole batch as the parent's rows. Empty if that table is yet to be created.
  std::optional<Rows> rows_;
  // The parent's columns that any child refers to.
  Shape linked_;
  // For the values that the server has given in this round.
  Arena storage_;
  uint64_t ignored_fields_ = 0;
  Loader* last_used_ = nullptr;
};

}  // namespace

std::unique_ptr<Loader> make_children_loader(const Target& target) {
  return std::make_unique<ChildrenLoader>(target);
}

}  // namespace penstock::postgres
