#include "iceberg/inspection.h"

#include "base/digest.h"
#include "base/text.h"
#include "iceberg/errors.h"
#include "iceberg/rows.h"
#include "iceberg/schema.h"
#include "iceberg/schema_change.h"
#include "iceberg/stored_offsets.h"

namespace penstock::iceberg {
namespace {

constexpr size_t most_inspected_tables = 10;
constexpr size_t many_snapshots = 2000;

void for_each_row(Batch sample, const std::function<void(Document&, NodeId)>& visit) {
  Document document;
  document.allow_written_depth();
  for (const Item* item : sample) {
    const Cell& row = Target::row_of(*item);
    visit(document, parquet::parse_row(document, row.text(), row.element_types()));
  }
}

// The columns that the sink would give the table for this sample.
Column planned_columns(const Layout* layout, const Target& target, Batch sample,
                       Findings& findings) {
  std::optional<SchemaChange> change{std::in_place, layout, target.declared};
  for_each_row(sample, [&](Document& document, NodeId row) {
    const auto added = change ? change->add(document, row) : RecordResult<>{};
    if (added) return;
    findings.warn("a record would be a dead letter: {}", added.error().message);
    change.reset();
  });
  return change ? change->columns() : SchemaChange{layout, target.declared}.columns();
}

void inspect_missing(const Table& table, Batch sample, Findings& findings) {
  const Target& target = table.warehouse().target;
  if (!target.creates)
    return findings.fail("table {} does not exist; create it, or set create: true", table.name());
  const Column columns = target.declared.value_or(
      planned_columns(nullptr, target, target.declared ? Batch{} : sample, findings));
  if (columns.children.empty())
    return findings.ok("table {} will be created from its first records", table.name());
  if (const auto request = creation_request(target, columns); !request)
    return findings.fail("table {} cannot be created: {}", table.name(), request.error());
  findings.ok("table {} will be created", table.name());
  for (const std::string& line : to_lines(columns)) findings.ok("column {}", line);
}

void inspect_rows(const Table& table, Batch sample, Findings& findings) {
  const Layout& layout = *table.layout();
  const parquet::UnknownFields rule = table.unknown_fields();
  const Column columns = rule == parquet::UnknownFields::add_columns
                             ? planned_columns(&layout, table.warehouse().target, sample, findings)
                             : *layout.columns;
  for (size_t i = 0; i < columns.children.size(); ++i) {
    const Column& column = columns.children[i];
    findings.ok("column {}: {}{}", column.name,
                column.is_group() ? to_string(column) : type_name(column),
                column.id == 0                          ? ", which will be added"
                : column != layout.columns->children[i] ? ", once it is widened"
                                                        : "");
  }
  parquet::Shredder shredder{columns};
  std::vector<RecordError> errors;
  std::set<std::string> ignored;
  for_each_row(sample, [&](Document& document, NodeId row) {
    parquet::ByteBuffer packed;
    if (const auto misfit = shredder.pack(document, row, packed))
      return errors.push_back(explain(*misfit, document, table));
    for (const auto& unknown : shredder.unknown_fields()) {
      if (rule == parquet::UnknownFields::reject) return errors.push_back(explain(unknown, table));
      if (rule == parquet::UnknownFields::ignore) ignored.insert(printable(unknown.path(), 100));
    }
  });
  if (!ignored.empty()) {
    findings.warn(
        "the table has no column for {}; to keep such fields, set unknown_fields: add_columns",
        printable(join(std::vector(ignored.begin(), ignored.end()), ", "), 400));
  }
  if (errors.empty()) return;
  const std::string text =
      fmt::format("{} of {} would be dead letters: {}", errors.size(),
                  count_of(sample.size(), "sampled record"), errors.front().message);
  if (errors.size() == sample.size()) return findings.fail("{}", text);
  findings.warn("{}", text);
}

void inspect_table(Table& table, Batch sample, Findings& findings, Deadline deadline) {
  if (!table.load(deadline)) return inspect_missing(table, sample, findings);
  const Metadata& metadata = table.metadata();
  std::vector<std::string> fields;
  for (const PartitionSpec::Field& field : table.layout()->spec.fields())
    fields.push_back(field.name);
  findings.ok("table {} has {}, and is {}", table.name(),
              count_of(metadata.snapshots.size(), "snapshot"),
              fields.empty() ? "not partitioned" : "partitioned by " + join(fields, ", "));
  inspect_rows(table, sample, findings);
  std::set<Partition> partitions;
  for (const Item* item : sample) partitions.insert(*item->message->partition);
  check_not_rolled_back(table, {partitions.begin(), partitions.end()});

  const std::array probe{
      fmt::format("{}/_penstock/probe-{}.avro", metadata.data_folder(), random_hex(8))};
  table.storage().write(probe.front(), "probe", false, deadline);
  std::ignore = table.storage().read(probe.front(), deadline);
  table.storage().remove(probe, deadline);
  findings.ok("this user may write to {}; a probe file under _penstock was written and removed",
              metadata.data_folder());
  if (metadata.snapshots.size() > many_snapshots && !table.warehouse().target.snapshot_age)
    findings.warn(
        R"(each snapshot slows every commit and query; set "expire_snapshots", or let an engine expire them)");
}

}  // namespace

void inspect(Warehouse& warehouse, Batch sample, Findings& findings, Deadline deadline) {
  const Target& target = warehouse.target;
  if (const auto opened = Spool::in_temporary_folder()->open(); !opened)
    findings.fail("{}", opened.error().message);
  std::map<std::string_view, std::vector<const Item*>> by_table;
  if (!target.is_template) by_table[target.table] = {};
  for (const Item* item : sample) {
    if (by_table.size() < most_inspected_tables || by_table.contains(target.table_of(*item)))
      by_table[target.table_of(*item)].push_back(item);
  }
  const auto inspected = guarded([&] {
    if (target.is_template) {
      findings.ok(
          "the catalog has {} in that namespace",
          count_of(warehouse.catalog.tables_beside(target.table, deadline).size(), "table"));
    }
    for (const auto& [name, items] : by_table) {
      Table table{warehouse, std::string{name}};
      inspect_table(table, items, findings, deadline);
    }
  });
  if (!inspected) findings.fail("{}", inspected.error().message);
  if (!target.is_exactly_once)
    findings.warn(
        "it is not idempotent, so a crash can add a record twice; remove delivery: at_least_once");
}

}  // namespace penstock::iceberg
