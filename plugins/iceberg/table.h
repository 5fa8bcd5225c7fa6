#pragma once

#include "iceberg/catalog.h"
#include "iceberg/storage.h"
#include "sink/sink_context.h"

// Everything here is blocking, throws what `guarded` catches, and is used by one thread at a time.
namespace penstock::iceberg {

// What the tables of one sink share.
struct Warehouse {
  Warehouse(Target its_target, SinkContext its_context)
      : target(std::move(its_target)),
        context(std::move(its_context)),
        catalog(target.catalog, context.log),
        buckets(context.log) {}

  const Target target;
  const SinkContext context;
  Catalog catalog;
  Buckets buckets;
};

// One schema and one partition spec of a table. A data file keeps those that it was begun with.
struct Layout {
  // Differs for each layout in the process.
  uint64_t serial = 0;
  int32_t schema_id = 0;
  int32_t spec_id = 0;
  Json schema;
  Json spec_fields;
  std::shared_ptr<const Column> columns;
  std::vector<parquet::Leaf> leaves;
  PartitionSpec spec;
  // Of all specs that the table has had. No new column may have one of them.
  std::vector<std::string> partition_names;
};

// One table, as the catalog has last shown it. Every call that asks the catalog fails for good if
// the table was dropped or replaced since, or if Penstock cannot write it correctly.
class Table {
 public:
  // `warehouse` must outlive this.
  Table(Warehouse& warehouse, std::string name)
      : warehouse_(warehouse),
        name_(std::move(name)),
        storage_(warehouse.target, warehouse.buckets) {}

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const Warehouse& warehouse() const { return warehouse_; }

  // Asks the catalog, unless its last answer is younger than `max_age`. Returns whether the table
  // exists.
  bool load(Deadline deadline, Duration max_age = {});
  // From columns that have no ids. Another writer may be first, with another schema. The error is
  // about the columns.
  [[nodiscard]] Result<> create(const Column& columns, Deadline deadline);
  // False if a requirement does not hold; see `Catalog::update`. Adds that of the table's UUID.
  [[nodiscard]] bool update(Json requirements, Json updates, Deadline deadline);

  // The rest require a table that exists.
  [[nodiscard]] const Metadata& metadata() const { return metadata_; }
  [[nodiscard]] const std::shared_ptr<const Layout>& layout() const { return layout_; }
  [[nodiscard]] const Storage& storage() const { return storage_; }
  [[nodiscard]] parquet::UnknownFields unknown_fields() const;
  [[nodiscard]] Compression compression() const;

 private:
  void take(Metadata metadata);
  [[nodiscard]] Result<std::shared_ptr<const Layout>> read_layout(const Metadata& metadata) const;
  [[noreturn]] void report_dropped(const char* how) const;

  Warehouse& warehouse_;
  const std::string name_;
  Storage storage_;
  Metadata metadata_;
  // Null until the table is known to exist.
  std::shared_ptr<const Layout> layout_;
  TimePoint loaded_at_;
};

// The request that creates a table with these columns, which have no ids.
[[nodiscard]] Result<Json> creation_request(const Target& target, const Column& columns);

// Between tries after a conflict. Throws once the deadline is too near.
void wait_after_conflict(const Table& table, int conflicts, Deadline deadline);

}  // namespace penstock::iceberg
