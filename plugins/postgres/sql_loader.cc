#include <map>

#include "base/units.h"
#include "postgres/cells.h"
#include "postgres/errors.h"
#include "postgres/loader.h"
#include "postgres/record_order.h"
#include "postgres/values.h"

namespace penstock::postgres {
namespace {

class SqlLoader final : public Loader {
 public:
  explicit SqlLoader(const Target& target) : target_(target) {}

  // The server parses the statement again for each batch, so that a statement that has become
  // invalid is never taken for a record's fault.
  SinkResult<> get_ready(Connection& connection, Batch /*batch*/, Deadline deadline) override {
    const auto types = connection.parameter_types(target_.sql, deadline);
    if (!types)
      return std::unexpected(
          as_outage(types.error(), fmt::format(R"(check "sql" at {})", target_.table_setting)));
    if (types->size() != target_.argument_count) {
      return std::unexpected(Failure::down(
          "postgres_08P01",
          fmt::format(R"("sql" at {} has {}, but "args" gives {})", target_.table_setting,
                      count_of(types->size(), "parameter"), target_.argument_count)));
    }
    parameters_.clear();
    for (const Oid type : *types) {
      if (!known_types_.contains(type)) {
        const auto described = describe_type(connection, type, deadline);
        if (!described) return std::unexpected(described.error());
        known_types_[type] = *described;
      }
      parameters_.push_back(known_types_.at(type));
      parameters_.back().name = fmt::format("${}", parameters_.size());
    }
    return {};
  }

  WriteResult load(Connection& connection, Batch batch, Deadline deadline) override {
    Written written;
    converter_.utc_times().clear();
    auto statements = statements_for(batch, written);
    const auto resolved = converter_.utc_times().resolve(connection, deadline);
    if (!resolved) return std::unexpected(resolved.error());
    if (*resolved) statements = statements_for(batch, written);
    if (auto ran = run_in_order(connection, target_, batch, std::move(statements), deadline); !ran)
      return std::unexpected(ran.error());
    return written;
  }

  bool look_into(Connection& /*connection*/, Failure& /*failure*/, Deadline /*deadline*/) override {
    return false;
  }

 private:
  std::vector<ItemStatement> statements_for(Batch batch, Written& written) {
    written.failed.clear();
    std::vector<ItemStatement> statements;
    for (size_t i = 0; i < batch.size(); ++i) {
      if (auto row = arguments_of(*batch[i])) {
        statements.push_back({{target_.sql, std::move(*row)}, i, i});
      } else {
        written.failed.push_back(Failure::of_item(i, std::move(row.error())));
      }
    }
    return statements;
  }

  RecordResult<std::vector<Parameter>> arguments_of(const Item& item) {
    storage_.clear();
    std::vector<Parameter> row(parameters_.size(), {.is_null = true});
    for (size_t i = 0; i < row.size(); ++i) {
      const Cell& cell = item.cells[target_.first_data_cell + i];
      if (lacks_value(cell)) continue;
      const auto text = converter_.convert(cell, parameters_[i], storage_);
      if (!text) return std::unexpected(text.error());
      row[i] = {std::string{*text}};
    }
    return row;
  }

  const Target& target_;
  std::map<Oid, Column> known_types_;
  std::vector<Column> parameters_;
  ValueConverter converter_;
  Arena storage_;
};

}  // namespace

std::unique_ptr<Loader> make_sql_loader(const Target& target) {
  return std::make_unique<SqlLoader>(target);
}

}  // namespace penstock::postgres
