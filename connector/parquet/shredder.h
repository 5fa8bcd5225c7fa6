#pragma once

#include <vector>

#include "parquet/column_buffer.h"
#include "parquet/values.h"

namespace penstock::parquet {

// Takes rows apart into the columns of one row group. Not thread-safe.
class Shredder {
 public:
  // `schema` must be a structure with a field, and must outlive this.
  explicit Shredder(const Column& schema);

  // Requires a row that the schema holds. Fields that it lacks are left out.
  void add(Document& document, NodeId row);

  [[nodiscard]] uint32_t rows() const { return rows_; }
  [[nodiscard]] size_t memory() const { return memory_; }
  [[nodiscard]] const std::vector<Leaf>& leaves() const { return leaves_; }

  // One for each leaf. The next row starts another row group.
  [[nodiscard]] std::vector<ColumnBuffer> take_columns();

 private:
  struct Node {
    const Column* column = nullptr;
    // Its leaves. The first leaf of a map has the keys.
    size_t first_leaf = 0;
    size_t end_leaf = 0;
    // The definition level if it is present. For a list or map, the repetition level of its
    // elements.
    Levels levels;
    std::vector<Node> children;
  };

  Node plan(const Column& column, std::vector<std::string_view> path, Levels levels);
  void start_row_group();
  // `levels` are those that its leaves get if it is null.
  void shred(const Node& node, NodeId value, Levels levels);
  void shred_fields(const Node& node, NodeId object, uint8_t repetition);
  void shred_elements(const Node& node, NodeId container, uint8_t repetition);
  void add_nulls(const Node& node, Levels levels);

  std::vector<Leaf> leaves_;
  Node root_;
  std::vector<ColumnBuffer> columns_;
  uint32_t rows_ = 0;
  size_t memory_ = 0;
  Document* document_ = nullptr;
  ValueConverter converter_;
  // For each structure that is being shredded, the value of each of its fields.
  std::vector<NodeId> fields_;
};

}  // namespace penstock::parquet
