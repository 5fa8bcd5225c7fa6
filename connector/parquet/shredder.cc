#include "parquet/shredder.h"

#include <stdexcept>

#include "parquet/packed_row.h"

namespace penstock::parquet {
namespace {

// Each element of a list gives a value or a null to every column below it. So a small record could
// otherwise take gigabytes.
constexpr size_t most_packed_elements = 8'000'000;

std::string path_below(std::string_view path, std::string_view name) {
  return fmt::format("{}{}{}", path, path.empty() ? "" : ".", name);
}

}  // namespace

// Each function returns false at a misfit. `Output` is a `RowGroup` or a `RowPacker`.
template <class Output>
class Shredder::Walk {
 public:
  Walk(Shredder& shredder, Document& document, Output& output, size_t most_elements)
      : shredder_(shredder), document_(document), output_(output), elements_left_(most_elements) {}

  std::optional<Misfit> run(NodeId row) {
    shredder_.fields_.clear();
    shredder_.unknown_.clear();
    return shred_fields(shredder_.root_, row, 0) ? std::nullopt : std::optional{misfit_};
  }

 private:
  bool refuse(Misfit::Cause cause, const Node& node, NodeId value) {
    misfit_ = {cause, node.column, node.path, value};
    return false;
  }

  // `levels` are those that its leaves get if it is null.
  bool shred(const Node& node, NodeId value, Levels levels) {
    const Column& column = *node.column;
    if (value == no_node || document_.kind(value) == Kind::null) {
      return column.is_required ? refuse(Misfit::Cause::missing, node, value)
                                : add_nulls(node, levels);
    }
    if (!column.is_group()) {
      const auto bytes = shredder_.converter_.convert(column, document_, value);
      if (!bytes) return refuse(Misfit::Cause::wrong_type, node, value);
      output_.add(node.first_leaf, {levels.repetition, node.levels.definition}, *bytes);
      return true;
    }
    const Kind kind = document_.kind(value);
    if (kind == Kind::object && column.type == Type::structure)
      return shred_fields(node, value, levels.repetition);
    if ((kind == Kind::array && column.type != Type::structure) ||
        (kind == Kind::object && column.type == Type::map))
      return shred_elements(node, value, levels.repetition);
    return refuse(Misfit::Cause::wrong_type, node, value);
  }

  bool shred_fields(const Node& node, NodeId object, uint8_t repetition) {
    std::vector<NodeId>& fields = shredder_.fields_;
    const size_t first = fields.size();
    const size_t count = node.children.size();
    // The library's own fill is a call, which costs more than these few appends.
    for (size_t i = 0; i < count; ++i) fields.push_back(no_node);
    size_t next = 0;
    // The last of several fields with one name counts, and a column's name goes before its old
    // ones.
    for (const Member member : document_.members(object)) {
      if (member.value == no_node) continue;
      const size_t position = node.column->position_of(member.name, next);
      if (position == count || (fields[first + position] != no_node &&
                                node.column->children[position].name != member.name)) {
        shredder_.unknown_.push_back({node.column, node.path, member});
        continue;
      }
      fields[first + position] = member.value;
      next = position + 1;
    }
    for (size_t i = 0; i < count; ++i) {
      if (!shred(node.children[i], fields[first + i], {repetition, node.levels.definition}))
        return false;
    }
    fields.erase(fields.begin() + static_cast<ptrdiff_t>(first), fields.end());
    return true;
  }

  bool shred_elements(const Node& node, NodeId container, uint8_t repetition) {
    const size_t count = document_.members(container).size();
    if (count == 0) return add_nulls(node, {repetition, node.levels.definition});
    const size_t elements = count * (node.end_leaf - node.first_leaf);
    if (elements > elements_left_) return refuse(Misfit::Cause::too_large, node, container);
    elements_left_ -= elements;
    const bool is_object = document_.is(container, Kind::object);
    Levels levels{repetition, static_cast<uint8_t>(node.levels.definition + 1)};
    for (size_t i = 0; i < count; ++i) {
      if (is_object && !document_.counts(container, i)) continue;
      const Member member = document_.members(container)[i];
      const bool fits =
          node.column->type == Type::list ? shred(node.children.front(), member.value, levels)
          : is_object
              ? shred_entry(node, document_.make(Kind::string, member.name), member.value, levels)
              : shred_pair(node, member.value, levels);
      if (!fits) return false;
      levels.repetition = node.levels.repetition;
    }
    return true;
  }

  // JSON has no other way to write a map whose keys are not scalars.
  bool shred_pair(const Node& map, NodeId pair, Levels levels) {
    if (!document_.is(pair, Kind::object) || document_.members(pair).size() != 2 ||
        document_.find(pair, "value") == no_node)
      return refuse(Misfit::Cause::wrong_type, map, pair);
    return shred_entry(map, document_.find(pair, "key"), document_.find(pair, "value"), levels);
  }

  bool shred_entry(const Node& map, NodeId key, NodeId value, Levels levels) {
    return shred(map.children.front(), key, levels) && shred(map.children.back(), value, levels);
  }

  bool add_nulls(const Node& node, Levels levels) {
    // A column fills in the rows that lack its top-level field, so a sparse row costs little.
    for (size_t leaf = node.first_leaf; levels.definition > 0 && leaf < node.end_leaf; ++leaf)
      output_.add_null(leaf, levels);
    return true;
  }

  Shredder& shredder_;
  Document& document_;
  Output& output_;
  size_t elements_left_;
  Misfit misfit_;
};

std::string Shredder::Unknown::path() const { return path_below(structure_path, field.name); }

Shredder::Node Shredder::plan(const Column& column, std::vector<std::string_view> names,
                              Levels levels, std::string path) {
  Node node{&column, std::move(path), leaves_.size(), 0, levels};
  if (!column.is_group()) leaves_.push_back({&column, names, levels, physical_width(column)});
  if (column.type == Type::list || column.type == Type::map) {
    names.emplace_back(column.type == Type::list ? "list" : "key_value");
    node.levels.repetition = ++levels.repetition;
    ++levels.definition;
  }
  const auto add_child = [&](const Column& child, std::string_view name) {
    auto longer = names;
    longer.push_back(name);
    node.children.push_back(plan(
        child, std::move(longer),
        {levels.repetition, static_cast<uint8_t>(levels.definition + (child.is_required ? 0 : 1))},
        column.type == Type::list ? node.path + "[]" : path_below(node.path, name)));
  };
  if (column.type == Type::map) add_child(column.key_column(), "key");
  for (const Column& child : column.children) {
    add_child(child, column.type == Type::list  ? "element"
                     : column.type == Type::map ? "value"
                                                : std::string_view{child.name});
  }
  node.end_leaf = leaves_.size();
  return node;
}

void Shredder::add(Document& document, NodeId row, RowGroup& group) {
  if (Walk{*this, document, group, SIZE_MAX}.run(row))
    throw std::logic_error{"a row that was admitted does not fit its Parquet schema"};
  group.end_row();
}

std::optional<Shredder::Misfit> Shredder::pack(Document& document, NodeId row, ByteBuffer& out) {
  RowPacker packer{leaves_, out};
  return Walk{*this, document, packer, most_packed_elements}.run(row);
}

}  // namespace penstock::parquet
