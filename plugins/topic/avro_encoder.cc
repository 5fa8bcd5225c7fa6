#include "topic/avro_encoder.h"

#include <algorithm>

#include "parquet/values.h"
#include "topic/avro_scalars.h"

namespace penstock::topic {
namespace {

using avro::Form;

class AvroEncoder {
 public:
  AvroEncoder(const avro::Types& types, Document& document, size_t json_size, bool ignores_fields,
              std::string& out)
      : types_(types),
        document_(document),
        ignores_fields_(ignores_fields),
        out_(out),
        json_size_(json_size),
        null_(document.make_null()) {}

  RecordResult<uint64_t> run(NodeId value) {
    if (write(types_.root, value, Fit::loose, 0)) return ignored_;
    if (is_exhausted())
      return refuse(
          "record_too_large",
          "it is too large or too deep to encode; simplify the schema's unions and defaults");
    return refuse(fault_.problem == Problem::unknown   ? "unknown_field"
                  : fault_.problem == Problem::missing ? "missing_field"
                                                       : "wrong_type",
                  explain());
  }

 private:
  enum class Problem : uint8_t { mismatch, missing, unknown };
  // Unions try and fail often, so nothing is put into words before the end.
  struct Fault {
    Problem problem = Problem::mismatch;
    const avro::Type* type = nullptr;
    NodeId node = no_node;
    // From the inside out. An element has no name.
    std::vector<std::pair<std::string_view, size_t>> path;
  };

  bool fail_at(Problem problem, const avro::Type& type, NodeId node) {
    fault_.problem = problem;
    fault_.type = &type;
    fault_.node = node;
    fault_.path.clear();
    return false;
  }

  bool fail_within(std::string_view name, size_t element = 0) {
    fault_.path.emplace_back(name, element);
    return false;
  }

  // Nested unions of records could otherwise take exponential time, and defaults can be recursive.
  [[nodiscard]] bool is_exhausted() const {
    constexpr size_t spare_steps = 1'000'000;
    constexpr size_t steps_per_byte = 16;
    return steps_ > spare_steps + steps_per_byte * json_size_ || out_.size() > 2 * max_value_size ||
           is_too_deep_;
  }

  bool write(size_t position, NodeId node, Fit fit, int depth) {
    const avro::Type& type = types_.table[position];
    ++steps_;
    is_too_deep_ = is_too_deep_ || depth > 2 * max_json_depth;
    if (is_exhausted()) return false;
    if (node == no_node) node = null_;
    if (type.form == Form::choice) return write_union(type, node, fit, depth);
    if (!document_.is_container(node))
      return append_avro_scalar(type, document_, node, fit, out_) ||
             fail_at(Problem::mismatch, type, node);
    if (!has_shape_of(type, node)) return fail_at(Problem::mismatch, type, node);
    return type.form == Form::record ? write_record(type, node, fit, depth + 1)
                                     : write_entries(type, node, fit, depth + 1);
  }

  [[nodiscard]] bool has_shape_of(const avro::Type& type, NodeId node) const {
    return document_.is(node, Kind::array)
               ? type.form == Form::array
               : document_.is(node, Kind::object) &&
                     (type.form == Form::map || type.form == Form::record);
  }

  bool write_union(const avro::Type& type, NodeId node, Fit fit, int depth) {
    const bool is_container = document_.is_container(node);
    const auto is_candidate = [&](size_t branch) {
      return !is_container || has_shape_of(types_.table[branch], node);
    };
    const auto candidates = std::ranges::count_if(type.children, is_candidate);
    const size_t start = out_.size();
    const uint64_t ignored = ignored_;
    const auto try_each = [&](Fit now) {
      for (size_t i = 0; i < type.children.size(); ++i) {
        if (!is_candidate(type.children[i])) continue;
        append_avro_long(out_, static_cast<int64_t>(i));
        if (write(type.children[i], node, now, depth)) return true;
        if (is_exhausted()) return false;
        out_.resize(start);
        ignored_ = ignored;
      }
      return false;
    };
    if (fit == Fit::loose && candidates > 1) {
      // A record that leaves fields out is the last choice.
      const bool ignores_fields = std::exchange(ignores_fields_, false);
      const bool is_written =
          try_each(Fit::exact) || (ignores_fields && is_container && try_each(fit));
      ignores_fields_ = ignores_fields;
      if (is_written) return true;
    }
    if (try_each(fit)) return true;
    // The only branch of its shape has said more exactly what is wrong.
    return is_container && candidates == 1 ? false : fail_at(Problem::mismatch, type, node);
  }

  bool write_record(const avro::Type& type, NodeId object, Fit fit, int depth) {
    size_t used = 0;
    for (size_t i = 0; i < type.names.size(); ++i) {
      const NodeId node = document_.find(object, type.names[i]);
      used += node != no_node ? 1 : 0;
      if (!(node != no_node ? write(type.children[i], node, fit, depth)
                            : write_absent(type, i, depth)))
        return fail_within(type.names[i]);
    }
    if (used == document_.members(object).size()) return true;
    steps_ += document_.members(object).size();
    if (ignores_fields_) {
      for (size_t i = 0; i < document_.members(object).size(); ++i)
        ignored_ += document_.counts(object, i) ? 1U : 0U;
      ignored_ -= used;
      return true;
    }
    for (size_t i = 0; i < document_.members(object).size(); ++i) {
      const std::string_view name = document_.members(object)[i].name;
      if (document_.counts(object, i) && std::ranges::count(type.names, name) == 0)
        return fail_at(Problem::unknown, type, object) || fail_within(name);
    }
    return true;
  }

  bool write_absent(const avro::Type& record, size_t field, int depth) {
    constexpr size_t most_memory = 128 * MiB;
    const std::string& fallback = record.defaults[field];
    const size_t position = record.children[field];
    is_too_deep_ = is_too_deep_ || document_.total_memory() > most_memory;
    const NodeId node = fallback.empty() ? no_node : document_.parse(fallback).value_or(no_node);
    return write(position, node, Fit::literal, depth) ||
           fail_at(Problem::missing, types_.table[position], no_node);
  }

  bool write_entries(const avro::Type& type, NodeId container, Fit fit, int depth) {
    const bool is_map = type.form == Form::map;
    const size_t size = document_.members(container).size();
    int64_t count = 0;
    for (size_t i = 0; i < size; ++i) count += !is_map || document_.counts(container, i) ? 1 : 0;
    steps_ += size;
    if (count > 0) append_avro_long(out_, count);
    for (size_t i = 0; i < size; ++i) {
      if (is_map && !document_.counts(container, i)) continue;
      const Member entry = document_.members(container)[i];
      if (is_map) append_avro_bytes(out_, entry.name);
      if (!write(type.children.front(), entry.value, fit, depth))
        return fail_within(entry.name, is_map ? 0 : i + 1);
    }
    append_avro_long(out_, 0);
    return true;
  }

  [[nodiscard]] std::string name_of_type(const avro::Type& type) const {
    std::vector<std::string> branches;
    if (type.form == Form::choice) {
      for (const size_t branch : type.children)
        branches.push_back(name_of_type(types_.table[branch]));
      return join(branches, " or ");
    }
    std::string name{name_of(type.form)};
    if (!type.name.empty()) name += ' ' + type.name;
    if (type.logical.id == LogicalType::Id::decimal)
      return fmt::format("decimal({}, {})", type.logical.precision, type.scale);
    return type.logical_name.empty() ? name : fmt::format("{} ({})", type.logical_name, name);
  }

  [[nodiscard]] std::string explain() const {
    std::string path;
    for (const auto& [name, element] : fault_.path)
      path.insert(0, element > 0 ? fmt::format("[{}]", element) : '.' + printable(name, 100));
    const std::string what =
        path.empty() ? "it"
                     : fmt::format(R"(field "{}")", path.substr(path.starts_with('.') ? 1 : 0));
    if (fault_.problem == Problem::unknown)
      return what +
             " is not in the schema; add it there, remove it in a step, or set unknown_fields: "
             "ignore";
    if (fault_.problem == Problem::missing)
      return fmt::format(
          "{} is missing, and the schema needs {} and has no default; set it in a step", what,
          name_of_type(*fault_.type));
    return fmt::format("{} is {}, but the schema has {}; convert it in a step", what,
                       parquet::describe_value(document_, fault_.node), name_of_type(*fault_.type));
  }

  const avro::Types& types_;
  Document& document_;
  bool ignores_fields_;
  std::string& out_;
  size_t json_size_;
  NodeId null_;
  uint64_t ignored_ = 0;
  size_t steps_ = 0;
  bool is_too_deep_ = false;
  Fault fault_;
};

}  // namespace

RecordResult<> append_avro(const avro::Types& types, const Cell& value, Document& document,
                           uint64_t* ignored_fields, std::string& out) {
  document.clear();
  document.allow_written_depth();
  const bool is_json = value.kind() == Cell::Kind::json || value.kind() == Cell::Kind::null;
  Result<NodeId> node =
      value.kind() == Cell::Kind::null ? document.make_null()
      : !is_json ? document.make(value.kind() == Cell::Kind::text ? Kind::string : Kind::bytes,
                                 value.text())
      : value.type().id == LogicalType::Id::nested
          ? document.parse_in_pages(value.text(), value.element_types())
          : document.parse_record(value.text());
  if (!node) return refuse("record_too_large", node.error());
  if (document.is(*node, Kind::number) || document.is(*node, Kind::string))
    document.set_type(*node, value.type());
  const size_t start = out.size();
  const auto ignored =
      AvroEncoder{types, document, value.text().size(), ignored_fields != nullptr, out}.run(*node);
  if (!ignored) return std::unexpected(ignored.error());
  if (ignored_fields != nullptr) *ignored_fields += *ignored;
  // Confluent's serializers write a root of bytes without its length.
  if (types.table[types.root].form == Form::bytes) {
    size_t end = start;
    while ((out[end++] & 0x80) != 0) {
    }
    out.erase(start, end - start);
  }
  return {};
}

}  // namespace penstock::topic
