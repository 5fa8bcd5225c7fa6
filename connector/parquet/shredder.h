#pragma once

#include <optional>
#include <vector>

#include "parquet/row_group.h"
#include "parquet/values.h"

namespace penstock::parquet {

// Takes rows apart into the values of a schema's leaves. Not thread-safe.
class Shredder {
 public:
  // Why a schema cannot hold a row.
  struct Misfit {
    enum class Cause : uint8_t { wrong_type, missing, too_large };

    Cause cause = Cause::wrong_type;
    const Column* column = nullptr;
    // As in `items[].sku`.
    std::string_view path;
    NodeId value = no_node;
  };
  // A field for which a structure has no column.
  struct Unknown {
    [[nodiscard]] std::string path() const;

    const Column* structure = nullptr;
    std::string_view structure_path;
    Member field;
  };

  // `schema` must be a structure, and must outlive this.
  explicit Shredder(const Column& schema) : root_(plan(schema, {}, {}, "")) {}

  [[nodiscard]] const std::vector<Leaf>& leaves() const { return leaves_; }

  // Requires a row that the schema holds.
  void add(Document& document, NodeId row, RowGroup& group);
  // Appends the row as packed_row.h describes it. After a misfit, `out` ends with a part of the
  // row.
  [[nodiscard]] std::optional<Misfit> pack(Document& document, NodeId row, ByteBuffer& out);
  // What the last row had that was left out.
  [[nodiscard]] const std::vector<Unknown>& unknown_fields() const { return unknown_; }

 private:
  struct Node {
    const Column* column = nullptr;
    std::string path;
    size_t first_leaf = 0;
    size_t end_leaf = 0;
    // The definition level if it is present. For a list or map, the repetition level of its
    // elements.
    Levels levels;
    // A map has its key and its value.
    std::vector<Node> children;
  };
  template <class Output>
  class Walk;

  Node plan(const Column& column, std::vector<std::string_view> names, Levels levels,
            std::string path);

  std::vector<Leaf> leaves_;
  Node root_;
  ValueConverter converter_;
  // For each structure that is being shredded, the value of each of its fields.
  std::vector<NodeId> fields_;
  std::vector<Unknown> unknown_;
};

}  // namespace penstock::parquet
