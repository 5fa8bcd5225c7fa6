#include "postgres/row_identifier.h"

#include "postgres/row_groups.h"

namespace penstock::postgres {
namespace {

class TableRowIdentifier final : public RowIdentifier {
 public:
  explicit TableRowIdentifier(Target target) : target_(std::move(target)) {
    // The writers report the fields that have no column.
    target_.unknown_fields = UnknownFields::reject;
  }

  SinkResult<std::optional<RowChange>> identify(const Item& item, Deadline deadline) override {
    const auto rows = rows_of(
        target_.table_cell ? item.cells[*target_.table_cell].text() : target_.table, deadline);
    if (!rows) return std::unexpected(rows.error());
    if (*rows == nullptr) return std::nullopt;
    if (!target_.truncates(item)) return change_of(item, **rows);
    // With positions, a truncate and the rows around it may come in any order.
    if (!target_.source_position.empty()) return std::nullopt;
    return RowChange{.scope = RowChange::Scope::table, .table = (*rows)->table().name};
  }

 private:
  // Null if the table is missing or does not fit the settings, which a write will report.
  SinkResult<Rows*> rows_of(std::string_view name, Deadline deadline) {
    constexpr size_t most_remembered = 16'000;
    auto known = tables_.find(name);
    if (known == tables_.end()) {
      auto tables = read_tables(target_.connection, {parse_table_name(name).value()}, deadline);
      if (!tables) return std::unexpected(tables.error());
      if (tables_.size() >= most_remembered) tables_.clear();
      known = tables_.try_emplace(std::string{name}).first;
      if (std::optional<Table>& table = tables->front()) {
        if (auto rows = Rows::for_table(target_, std::move(*table)))
          known->second = std::move(*rows);
      }
    }
    return known->second ? &*known->second : nullptr;
  }

  std::optional<RowChange> change_of(const Item& item, Rows& rows) const {
    std::vector<std::string> key = rows.key_of(item);
    if (key.empty()) return std::nullopt;
    RowChange change{.table = rows.table().name};
    const bool is_upsert = target_.mode == Mode::upsert && !target_.deletes(item);
    const auto cells = rows.cells_by_column(item);
    auto key_text = key.begin();
    for (size_t i = 0; i < cells.size(); ++i) {
      const Column& column = rows.table().columns[i];
      if (column.is_key) {
        change.key += normalized_key(std::move(*key_text++), column.kind) + '\0';
      } else if (is_upsert && i == rows.version_column()) {
        change.version_cell = cells[i];
      } else if (is_upsert && cells[i] && !is_position(*cells[i])) {
        change.columns.push_back({column.name, *cells[i]});
      }
    }
    if (!is_upsert) return change;
    change.scope = RowChange::Scope::columns;
    for (const ChildTable& child : target_.children) {
      // No column's name has a NUL.
      if (item.cells[child.cell].kind() != Cell::Kind::absent)
        change.columns.push_back({'\0' + child.table, child.cell});
    }
    return change;
  }

  [[nodiscard]] bool is_position(size_t cell) const {
    return !target_.source_position.empty() &&
           cell + 1 == target_.first_data_cell + target_.columns.size();
  }

  Target target_;
  std::map<std::string, std::optional<Rows>, std::less<>> tables_;
};

}  // namespace

std::unique_ptr<RowIdentifier> make_row_identifier(Target target) {
  return std::make_unique<TableRowIdentifier>(std::move(target));
}

}  // namespace penstock::postgres
