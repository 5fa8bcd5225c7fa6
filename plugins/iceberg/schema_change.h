#pragma once

#include "iceberg/table.h"
#include "parquet/shredder.h"

namespace penstock::iceberg {

// Whether a value shows a type, which null, [] and {} do not.
[[nodiscard]] bool shows_type(const Document& document, NodeId value);

// Whether one of Iceberg's promotions would let the column hold the value.
[[nodiscard]] bool needs_promotion(const parquet::Shredder::Misfit& misfit, Document& document);

// The columns and promotions that some rows need. Not thread-safe.
class SchemaChange {
 public:
  // `layout` is null for a table that is yet to be created. A declared column that it lacks is
  // added with its declared type.
  SchemaChange(const Layout* layout, const std::optional<Column>& declared);

  // A row that would not fit anyway changes nothing. After an error, the object must not be used.
  [[nodiscard]] RecordResult<> add(Document& document, NodeId row);

  // The new columns have no ids.
  [[nodiscard]] Column columns() const { return with_new_fields(columns_); }

 private:
  [[nodiscard]] bool promote_for(Document& document, NodeId row);
  [[nodiscard]] Column with_new_fields(const Column& column) const;

  // The table's and the declared ones.
  Column columns_;
  std::vector<std::string> partition_names_;
  parquet::Shredder shredder_;
  // For each structure in `columns_`, the fields that it lacks.
  std::map<const Column*, parquet::SchemaTracker> new_fields_;
  parquet::ByteBuffer scratch_;
};

// Makes `columns` the table's schema. False if another writer has changed that meanwhile.
[[nodiscard]] bool commit_schema(Table& table, const Column& columns, Deadline deadline);

}  // namespace penstock::iceberg
