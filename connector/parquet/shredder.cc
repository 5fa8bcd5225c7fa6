#include "parquet/shredder.h"

#include <stdexcept>

namespace penstock::parquet {
namespace {

const Column& key_of_maps() {
  static const Column key{.type = Type::string};
  return key;
}

}  // namespace

Shredder::Shredder(const Column& schema) : root_(plan(schema, {}, {})) { start_row_group(); }

Shredder::Node Shredder::plan(const Column& column, std::vector<std::string_view> path,
                              Levels levels) {
  Node node{.column = &column, .first_leaf = leaves_.size(), .levels = levels};
  const auto below = [&](std::string_view name) {
    auto longer = path;
    longer.push_back(name);
    return longer;
  };
  if (!column.is_group()) leaves_.push_back({&column, path, levels});
  if (column.type == Type::list || column.type == Type::map) {
    path.emplace_back(column.type == Type::list ? "list" : "key_value");
    node.levels.repetition = ++levels.repetition;
    ++levels.definition;
    if (column.type == Type::map) leaves_.push_back({&key_of_maps(), below("key"), levels});
  }
  ++levels.definition;
  for (const Column& child : column.children) {
    const std::string_view name = column.type == Type::list  ? "element"
                                  : column.type == Type::map ? "value"
                                                             : std::string_view{child.name};
    node.children.push_back(plan(child, below(name), levels));
  }
  node.end_leaf = leaves_.size();
  return node;
}

void Shredder::start_row_group() {
  columns_.clear();
  for (const Leaf& leaf : leaves_) columns_.emplace_back(physical_width(*leaf.column));
  rows_ = 0;
  memory_ = 0;
}

std::vector<ColumnBuffer> Shredder::take_columns() {
  std::vector<ColumnBuffer> full;
  full.swap(columns_);
  for (ColumnBuffer& column : full) column.pad_to(rows_);
  start_row_group();
  return full;
}

void Shredder::add(Document& document, NodeId row) {
  document_ = &document;
  shred_fields(root_, row, 0);
  ++rows_;
}

void Shredder::shred(const Node& node, NodeId value, Levels levels) {
  if (value == no_node || document_->kind(value) == Kind::null) return add_nulls(node, levels);
  const Column& column = *node.column;
  if (column.is_group() && document_->is_container(value)) {
    if (column.type == Type::structure) return shred_fields(node, value, levels.repetition);
    return shred_elements(node, value, levels.repetition);
  }
  const auto bytes =
      column.is_group() ? std::nullopt : converter_.convert(column, *document_, value);
  if (!bytes) throw std::logic_error{"a row that was admitted does not fit its Parquet schema"};
  memory_ +=
      columns_[node.first_leaf].add(rows_, {levels.repetition, node.levels.definition}, *bytes);
}

void Shredder::shred_fields(const Node& node, NodeId object, uint8_t repetition) {
  const size_t first = fields_.size();
  fields_.resize(first + node.children.size(), no_node);
  size_t next = 0;
  // The last of several fields with one name counts.
  for (const Member member : document_->members(object)) {
    if (const size_t position = node.column->position_of(member.name, next);
        position < node.children.size() && member.value != no_node) {
      fields_[first + position] = member.value;
      next = position + 1;
    }
  }
  for (size_t i = 0; i < node.children.size(); ++i)
    shred(node.children[i], fields_[first + i], {repetition, node.levels.definition});
  fields_.resize(first);
}

void Shredder::shred_elements(const Node& node, NodeId container, uint8_t repetition) {
  const size_t count = document_->members(container).size();
  const bool is_map = node.column->type == Type::map;
  if (count == 0) return add_nulls(node, {repetition, node.levels.definition});
  Levels levels{repetition, static_cast<uint8_t>(node.levels.definition + 1)};
  for (size_t i = 0; i < count; ++i) {
    if (is_map && !document_->counts(container, i)) continue;
    const Member member = document_->members(container)[i];
    if (is_map) memory_ += columns_[node.first_leaf].add(rows_, levels, member.name);
    shred(node.children.front(), member.value, levels);
    levels.repetition = node.levels.repetition;
  }
}

void Shredder::add_nulls(const Node& node, Levels levels) {
  // A column fills in the rows that lack its top-level field, so a sparse row costs little.
  if (levels.definition == 0) return;
  for (size_t leaf = node.first_leaf; leaf < node.end_leaf; ++leaf)
    memory_ += columns_[leaf].add_null(rows_, levels);
}

}  // namespace penstock::parquet
