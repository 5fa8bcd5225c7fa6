#include "iceberg/rows.h"

#include "base/text.h"
#include "iceberg/errors.h"
#include "iceberg/schema.h"
#include "iceberg/schema_change.h"

namespace penstock::iceberg {
namespace {

using namespace std::chrono_literals;
using parquet::UnknownFields;
using Misfit = parquet::Shredder::Misfit;

// How soon rows follow a change that another writer has made to the schema or the partitioning.
constexpr Duration usual_table_age = 5s;
// Before a row is refused or widens the table.
constexpr Duration table_age_to_decide = 200ms;
constexpr size_t most_tables = 1000;
constexpr size_t most_reported_ignored = 100;
// The nulls in a wide table's rows can take far more than their JSON did.
constexpr size_t most_packed_bytes = 32 * MiB;

[[noreturn]] void reject(size_t position, RecordError error) {
  throw TableError{Failure::of_item(position, std::move(error))};
}

// A catalog may have rules of its own for names and types. With no item to blame, the batch is
// halved until the record that asks for such a change is alone.
template <class Step>
auto blaming_records(const Step& step) {
  try {
    return step();
  } catch (const TableError& error) {
    if (!error.is_invalid) throw;
    throw TableError{Failure::rejected("invalid_table", error.failure.message)};
  }
}

std::string missing_table(const Table& table) {
  return fmt::format("table {} does not exist; create it, or set create: true", table.name());
}

}  // namespace

RecordError explain(const Misfit& misfit, Document& document, const Table& table) {
  const std::string field = printable(misfit.path, 200);
  if (misfit.cause == Misfit::Cause::missing) {
    return {
        "missing_value",
        fmt::format(
            R"(field "{}" is null or absent, but table {} requires it; set it in a step, or make the column optional)",
            field, table.name())};
  }
  if (misfit.cause == Misfit::Cause::too_large) {
    return {
        "record_too_large",
        fmt::format(
            R"(field "{}" would give the columns of table {} too many values; split the record in a step)",
            field, table.name())};
  }
  return {
      "type_mismatch",
      fmt::format(
          R"(field "{}" is {}, which the type {} in table {} cannot hold unchanged; convert it in a step{})",
          field, parquet::describe_value(document, misfit.value), type_name(*misfit.column),
          table.name(),
          needs_promotion(misfit, document)
              ? ", or set unknown_fields: add_columns to widen the column"
              : "")};
}

RecordError explain(const parquet::Shredder::Unknown& unknown, const Table& table) {
  return {
      "unknown_field",
      fmt::format(
          R"(table {} has no column for field "{}"; add one, or set unknown_fields to ignore or add_columns)",
          table.name(), printable(unknown.path(), 200))};
}

Table& Rows::table(std::string_view name) {
  if (const auto found = tables_.find(name); found != tables_.end()) return found->second;
  return tables_.try_emplace(std::string{name}, warehouse_, std::string{name}).first->second;
}

bool Rows::open(Table& table, Duration max_age, Deadline deadline) const {
  const Target& target = warehouse_.target;
  if (table.load(deadline, max_age)) return true;
  if (!target.creates && !target.is_template) throw_outage("{}", missing_table(table));
  if (!target.creates || !target.declared) return false;
  if (const auto created = table.create(*target.declared, deadline); !created)
    throw_fatal("cannot create table {}: {}", table.name(), created.error());
  return true;
}

std::vector<Rows::OfTable> Rows::admit(Batch batch, Deadline deadline) {
  std::map<std::string_view, std::vector<size_t>> by_table;
  for (size_t i = 0; i < batch.size(); ++i)
    by_table[warehouse_.target.table_of(*batch[i])].push_back(i);
  bytes_.truncate(0);
  packed_.clear();
  ignored_fields_ = 0;
  // Otherwise a batch for many tables could use up its time on each try.
  const Deadline refresh_until = Clock::now() + (deadline - Clock::now()) / 4;
  std::vector<OfTable> admitted;
  for (const auto& [name, positions] : by_table) {
    if (tables_.size() >= most_tables + most_idle_tables && !tables_.contains(name)) {
      reject(
          positions.front(),
          {"too_many_tables",
           fmt::format(
               R"({} would be more than {} tables in one "commit_every"; let "table" give fewer)",
               name, most_tables)});
    }
    Table& own = table(name);
    const auto open_own = [&] {
      return open(own, Clock::now() < refresh_until ? usual_table_age : forever, deadline);
    };
    if (!(warehouse_.target.is_template ? blaming_records(open_own) : open_own()))
      blaming_records([&, &all = positions] { create(own, batch, all, deadline); });
    if (!pack(own, batch, positions, false)) {
      own.load(deadline, table_age_to_decide);
      if (own.unknown_fields() == UnknownFields::add_columns)
        widen(own, batch, positions, deadline);
      std::ignore = pack(own, batch, positions, true);
    }
    admitted.push_back({&own, own.layout(), std::vector<const Item*>(positions.size())});
  }

  cells_.clear();
  rows_.clear();
  cells_.reserve(2 * packed_.size());
  rows_.reserve(packed_.size());
  const std::string_view bytes = bytes_.view();
  for (OfTable& each : admitted) {
    for (const Item*& row : each.rows) {
      const auto& [position, start, group, end] = packed_[rows_.size()];
      cells_.emplace_back(Cell::Kind::bytes, bytes.substr(group, end - group));
      cells_.emplace_back(Cell::Kind::bytes, bytes.substr(start, group - start));
      rows_.emplace_back(*batch[position]).cells = std::span{cells_}.last(2);
      row = &rows_.back();
    }
  }
  return admitted;
}

NodeId Rows::parse(const Item& item) {
  const Cell& row = Target::row_of(item);
  return parquet::parse_row(document_, row.text(), row.element_types());
}

Column Rows::columns_for(const Layout* layout, Batch batch, std::span<const size_t> positions) {
  SchemaChange change{layout, warehouse_.target.declared};
  for (const size_t position : positions) {
    if (auto added = change.add(document_, parse(*batch[position])); !added)
      reject(position, std::move(added.error()));
  }
  return change.columns();
}

void Rows::create(Table& table, Batch batch, std::span<const size_t> positions, Deadline deadline) {
  if (!warehouse_.target.creates) {
    RecordError error{"no_such_table", missing_table(table)};
    tables_.erase(tables_.find(table.name()));
    reject(positions.front(), std::move(error));
  }
  if (const auto created = table.create(columns_for(nullptr, batch, positions), deadline);
      !created) {
    reject(positions.front(),
           {"no_such_table",
            fmt::format(
                R"(cannot create table {} from this record: {}. Declare the types under "schema")",
                table.name(), created.error())});
  }
}

void Rows::widen(Table& table, Batch batch, std::span<const size_t> positions, Deadline deadline) {
  for (int conflicts = 1;; ++conflicts) {
    const Layout& layout = *table.layout();
    if (const auto named = check_new_columns(
            SchemaChange{&layout, warehouse_.target.declared}.columns(), layout.partition_names);
        !named)
      throw_fatal(R"("schema" does not go with table {}: {})", table.name(), named.error().message);
    const Column columns = columns_for(table.layout().get(), batch, positions);
    if (columns == *table.layout()->columns ||
        blaming_records([&] { return commit_schema(table, columns, deadline); }))
      return;
    wait_after_conflict(table, conflicts, deadline);
    table.load(deadline);
  }
}

// Unless `is_final`, it adds nothing and returns false if a row does not fit as the table is.
bool Rows::pack(const Table& table, Batch batch, std::span<const size_t> positions, bool is_final) {
  const Layout& layout = *table.layout();
  parquet::Shredder shredder{*layout.columns};
  const std::tuple before{bytes_.size(), packed_.size(), ignored_fields_};
  std::string group;
  for (const size_t position : positions) {
    // With no item to blame, the batch is halved.
    if (bytes_.size() > most_packed_bytes && batch.front()->message != batch.back()->message)
      throw TableError{Failure::rejected("record_too_large", "")};
    const size_t start = bytes_.size();
    const auto misfit = shredder.pack(document_, parse(*batch[position]), bytes_);
    if (misfit && is_final) reject(position, explain(*misfit, document_, table));
    if (misfit || !std::ranges::all_of(shredder.unknown_fields(), [&](const auto& unknown) {
          return leave_out(unknown, table, position, is_final);
        })) {
      bytes_.truncate(std::get<0>(before));
      packed_.resize(std::get<1>(before));
      ignored_fields_ = std::get<2>(before);
      return false;
    }
    group = single_value(layout.serial);
    if (auto keyed = layout.spec.append_key(bytes_.view().substr(start), layout.leaves, group);
        !keyed)
      reject(position, std::move(keyed.error()));
    packed_.push_back({position, start, bytes_.size(), bytes_.size() + group.size()});
    bytes_.append(group);
  }
  return true;
}

// False if the field calls for another look at the table.
bool Rows::leave_out(const parquet::Shredder::Unknown& unknown, const Table& table, size_t position,
                     bool is_final) {
  const UnknownFields rule = table.unknown_fields();
  if (rule == UnknownFields::reject && is_final) reject(position, explain(unknown, table));
  if (rule == UnknownFields::reject) return false;
  if (rule == UnknownFields::add_columns) {
    if (document_.is(unknown.field.value, Kind::null)) return true;
    if (!is_final && shows_type(document_, unknown.field.value) &&
        !unknown.structure->positions.contains(unknown.field.name))
      return false;
  }
  ++ignored_fields_;
  if (reported_ignored_.size() < most_reported_ignored &&
      reported_ignored_.insert(unknown.path()).second) {
    warehouse_.context.log.info(
        R"(sink "{}": field "{}" is left out, since table {} has no such column{})",
        warehouse_.target.sink_name, printable(unknown.path(), 200), table.name(),
        rule == UnknownFields::add_columns ? " and no value has shown its type yet" : "");
  }
  return true;
}

DataFile Rows::describe_file(std::shared_ptr<const Layout> layout, const Item& first,
                             std::string location) {
  PartitionValues values = layout->spec.values_of(group_of(first).substr(sizeof(Layout::serial)));
  return {std::move(location), std::move(layout), std::move(values)};
}

std::unique_ptr<Encoder> Rows::make_encoder(const Table& table, const DataFile& file,
                                            size_t row_group_memory, std::shared_ptr<Spool> spool) {
  // Beyond this, a file would have more parts than S3 allows.
  constexpr int64_t largest_target = 32 * GiB;
  const int64_t target =
      parse_integer(table.metadata().property("write.target-file-size-bytes")).value_or(512 * MiB);
  return parquet::make_packed_encoder(
      {packed_cell, table.compression(), row_group_memory, std::move(spool)},
      {file.layout->columns, std::min(target, largest_target), file.summary});
}

}  // namespace penstock::iceberg
