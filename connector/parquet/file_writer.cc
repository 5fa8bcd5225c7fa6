#include "parquet/file_writer.h"

#include <optional>

#include "parquet/column_chunk.h"
#include "parquet/values.h"

// The numbers in this file are those of parquet.thrift.
namespace penstock::parquet {
namespace {

constexpr std::string_view magic = "PAR1";

enum class Repetition : uint8_t { required, optional, repeated };

// The two ways of saying what a column means. Older readers know only the converted type.
struct Annotation {
  std::optional<int> converted_type;
  // The member of the union `LogicalType`, or 0 for none.
  int logical_type = 0;
  ThriftStruct details;
};

ThriftStruct time_details(bool is_utc, bool in_nanos) {
  return ThriftStruct{}.boolean(1, is_utc).structure(
      2, ThriftStruct{}.structure(in_nanos ? 3 : 2, {}));
}

Annotation annotation_of(const Column& column) {
  switch (column.shown_as.value_or(column.type)) {
    case Type::string:
      return {0, 1};
    case Type::map:
      return {1, 2};
    case Type::list:
      return {3, 3};
    case Type::decimal:
      return {5, 5, ThriftStruct{}.i32(1, column.scale).i32(2, column.precision)};
    case Type::date:
      return {6, 6};
    case Type::time:
      return {std::nullopt, 7, time_details(false, false)};
    case Type::timestamp:
      return {10, 8, time_details(true, false)};
    case Type::local_timestamp:
      return {std::nullopt, 8, time_details(false, false)};
    case Type::timestamp_ns:
    case Type::local_timestamp_ns:
      return {std::nullopt, 8, time_details(column.type == Type::timestamp_ns, true)};
    case Type::null:
      return {std::nullopt, 11};
    case Type::json:
      return {19, 12};
    case Type::uuid:
      return {std::nullopt, 14};
    default:
      return {};
  }
}

// The schema as the footer has it: a `SchemaElement` for each field, depth first.
class SchemaElements {
 public:
  explicit SchemaElements(const Column& root) {
    add(ThriftStruct{}.binary(4, "schema").i32(5, std::ssize(root.children)));
    for (const Column& child : root.children) add_column(child, child.name);
  }

  [[nodiscard]] size_t count() const { return count_; }
  [[nodiscard]] const std::string& bytes() const { return bytes_; }

 private:
  void add(const ThriftStruct& element) {
    ++count_;
    bytes_ += element.bytes();
  }

  void add_column(const Column& column, std::string_view name) {
    const Repetition repetition = column.is_required ? Repetition::required : Repetition::optional;
    ThriftStruct element;
    if (!column.is_group()) {
      const Physical physical = physical_type(column);
      element.i32(1, std::to_underlying(physical));
      if (physical == Physical::fixed_bytes)
        element.i32(2, static_cast<int64_t>(physical_width(column)));
    }
    element.i32(3, std::to_underlying(repetition)).binary(4, name);
    if (column.is_group()) element.i32(5, std::ssize(column.children));
    const Annotation annotation = annotation_of(column);
    if (annotation.converted_type) element.i32(6, *annotation.converted_type);
    if (column.type == Type::decimal) element.i32(7, column.scale).i32(8, column.precision);
    if (column.id != 0) element.i32(9, column.id);
    if (annotation.logical_type != 0)
      element.structure(10, ThriftStruct{}.structure(annotation.logical_type, annotation.details));
    add(element);
    add_children(column);
  }

  void add_children(const Column& column) {
    if (column.type != Type::list && column.type != Type::map) {
      for (const Column& child : column.children) add_column(child, child.name);
      return;
    }
    const bool is_map = column.type == Type::map;
    add(ThriftStruct{}
            .i32(3, std::to_underlying(Repetition::repeated))
            .binary(4, is_map ? "key_value" : "list")
            .i32(5, is_map ? 2 : 1));
    if (is_map) add_column(column.key_column(), "key");
    add_column(column.children.front(), is_map ? "value" : "element");
  }

  size_t count_ = 0;
  std::string bytes_;
};

std::shared_ptr<const Column> with_a_column(std::shared_ptr<const Column> schema) {
  if (!schema->children.empty()) return schema;
  Column filled{.type = Type::structure};
  filled.add({.name = "_empty"});
  return std::make_shared<const Column>(std::move(filled));
}

}  // namespace

FileWriter::FileWriter(std::shared_ptr<const Column> schema, Compression compression)
    : schema_(with_a_column(std::move(schema))), compression_(compression) {}

void FileWriter::append_row_group(std::string& out, RowGroup& rows) {
  const uint32_t count = rows.rows();
  if (count == 0) return;
  if (summary_.size == 0) {
    out += magic;
    summary_.size = magic.size();
  }
  const int64_t start = summary_.size;
  std::vector<ColumnBuffer> columns = rows.take_columns();
  summary_.columns.resize(columns.size());
  std::string chunks;
  int64_t uncompressed_size = 0;
  for (size_t i = 0; i < columns.size(); ++i) {
    // Moved, so that each column's memory is free before the next is encoded.
    const ColumnBuffer column = std::move(columns[i]);
    const size_t before = out.size();
    ColumnChunk chunk =
        append_column_chunk(out, summary_.size, rows.leaves()[i], column, compression_);
    summary_.size += static_cast<int64_t>(out.size() - before);
    chunks += chunk.metadata.bytes();
    uncompressed_size += chunk.uncompressed_size;
    ColumnSummary& summary = summary_.columns[i];
    summary.size += static_cast<int64_t>(out.size() - before);
    summary.values += static_cast<int64_t>(column.values());
    summary.nulls += chunk.nulls;
    if (chunk.bounds) summary.bounds.push_back(std::move(*chunk.bounds));
    summary.has_unbounded_values |= !chunk.bounds && column.values() > 0;
  }
  row_group_metadata_ += ThriftStruct{}
                             .list(1, ThriftStruct::Element::structure, columns.size(), chunks)
                             .i64(2, uncompressed_size)
                             .i64(3, count)
                             .i64(5, start)
                             .i64(6, summary_.size - start)
                             .bytes();
  summary_.row_group_starts.push_back(start);
  summary_.rows += count;
}

void FileWriter::append_footer(std::string& out) {
  const SchemaElements elements{*schema_};
  // Says that each column's statistics are in the order that its type defines.
  const std::string type_order = ThriftStruct{}.structure(1, {}).bytes();
  const size_t leaves = schema_->leaves();
  std::string orders;
  for (size_t i = 0; i < leaves; ++i) orders += type_order;
  const std::string footer =
      ThriftStruct{}
          .i32(1, 1)
          .list(2, ThriftStruct::Element::structure, elements.count(), elements.bytes())
          .i64(3, summary_.rows)
          .list(4, ThriftStruct::Element::structure, summary_.row_group_starts.size(),
                row_group_metadata_)
          .binary(6, "penstock version " PENSTOCK_VERSION)
          .list(7, ThriftStruct::Element::structure, leaves, orders)
          .bytes();
  const auto size = static_cast<uint32_t>(footer.size());
  out.append(footer).append(reinterpret_cast<const char*>(&size), sizeof size).append(magic);
  summary_.size += static_cast<int64_t>(footer.size() + sizeof size + magic.size());
}

}  // namespace penstock::parquet
