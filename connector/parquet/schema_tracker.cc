#include "parquet/schema_tracker.h"

#include <set>

#include "base/text.h"
#include "parquet/evidence.h"
#include "parquet/values.h"

namespace penstock::parquet {

// What is known of one field. It mirrors the field's `Column`, child by child.
struct ObservedField {
  bool is_declared = false;
  Evidence evidence;
  // As `Column::leaves`, which is too slow to call for each row.
  size_t leaves = 0;
  std::vector<ObservedField> children;
  // The names in a structure that have been reported as ignored.
  std::set<std::string, std::less<>> ignored;
};

struct ObservedSchema {
  Column column{.type = Type::structure};
  ObservedField field;
  size_t reported_ignored = 0;
};

namespace {

constexpr size_t most_reported_ignored = 100;
constexpr size_t longest_field_name = 1024;
// Each element of a list gives a value or a null to every column below it. So a small record could
// otherwise take gigabytes.
constexpr uint64_t most_values = 20'000'000;

ObservedField declared_field(const Column& column) {
  ObservedField field{.is_declared = true, .leaves = column.leaves()};
  for (const Column& child : column.children) field.children.push_back(declared_field(child));
  return field;
}

size_t count_leaves(const Column& column, ObservedField& field) {
  field.leaves = column.type == Type::map || column.children.empty() ? 1 : 0;
  for (size_t i = 0; i < column.children.size(); ++i)
    field.leaves += count_leaves(column.children[i], field.children[i]);
  return field.leaves;
}

bool is_null(const Document& document, NodeId node) {
  return node == no_node || document.kind(node) == Kind::null;
}

Kind kind_of_group(const Column& group) {
  return group.type == Type::list ? Kind::array : Kind::object;
}

// Parquet has no group without columns, so an object that never had a field is stored as JSON.
Column storable(const Column& column) {
  if (column.type == Type::structure && column.children.empty())
    return {.name = column.name, .type = Type::json};
  Column result{column.name, column.type, column.precision, column.scale, {}, column.positions};
  for (const Column& child : column.children) result.children.push_back(storable(child));
  return result;
}

std::shared_ptr<const Column> to_schema(const Column& root) {
  return std::make_shared<const Column>(root.children.empty() ? root : storable(root));
}

// The quick test that nearly every row passes. It may fail a row that `Widening` leaves unchanged.
class Coverage {
 public:
  Coverage(Document& document, UnknownFields unknown_fields, const ObservedSchema& schema)
      : document_(document),
        ignores_(unknown_fields == UnknownFields::ignore),
        reports_ignored_(schema.reported_ignored < most_reported_ignored) {}

  bool covers(const Column& column, const ObservedField& field, NodeId node) {
    if (is_null(document_, node) || column.type == Type::json) return true;
    if (column.type == Type::null) return false;
    if (!column.is_group()) {
      if (field.is_declared) return converter_.convert(column, document_, node).has_value();
      return !document_.is_container(node) &&
             field.evidence.with(document_, node) == field.evidence;
    }
    if (document_.kind(node) != kind_of_group(column)) return false;
    if (column.type != Type::structure) values_ += document_.members(node).size() * field.leaves;
    size_t next = 0;
    for (const Member member : document_.members(node)) {
      if (member.value == no_node) continue;
      if (column.type == Type::map && !is_whole_text(member.name)) return false;
      const size_t position =
          column.type == Type::structure ? column.position_of(member.name, next) : 0;
      if (position < column.children.size()) {
        next = position + 1;
        if (!covers(column.children[position], field.children[position], member.value))
          return false;
      } else if (ignores_ && (!reports_ignored_ || field.ignored.contains(member.name))) {
        ++ignored_;
      } else {
        return false;
      }
    }
    return true;
  }

  [[nodiscard]] uint64_t ignored() const { return ignored_; }
  // That the row's lists and maps give the columns, nulls included.
  [[nodiscard]] uint64_t values() const { return values_; }

 private:
  Document& document_;
  uint64_t values_ = 0;
  bool ignores_;
  bool reports_ignored_;
  ValueConverter converter_;
  uint64_t ignored_ = 0;
};

// Changes a copy of the schema until it holds one row, or says why it cannot.
class Widening {
 public:
  Widening(Document& document, UnknownFields unknown_fields, ObservedSchema& schema)
      : document_(document), unknown_fields_(unknown_fields), schema_(schema) {}

  RecordResult<> run(NodeId row) {
    auto widened = widen_structure(schema_.column, schema_.field, row, 0);
    if (widened && count_leaves(schema_.column, schema_.field) > most_leaves)
      return too_many_columns();
    if (widened && values_ > most_values) {
      return refuse(
          "too_many_columns",
          fmt::format(
              R"(the record's arrays would give the columns more than {} values; declare the largest as json under "schema")",
              format_count(most_values)));
    }
    return widened;
  }

  [[nodiscard]] uint64_t ignored() const { return ignored_; }
  [[nodiscard]] const std::vector<std::string>& newly_ignored() const { return newly_ignored_; }

 private:
  RecordResult<> widen(Column& column, ObservedField& field, NodeId node, int depth) {
    if (is_null(document_, node) || column.type == Type::json) return {};
    const bool is_container = document_.is_container(node);
    if (field.is_declared) {
      if (column.is_group() ? document_.kind(node) != kind_of_group(column)
                            : !converter_.convert(column, document_, node))
        return mismatch(column, node);
    } else if (column.type == Type::null && is_container && depth <= deepest_nesting) {
      column.type = document_.is(node, Kind::array) ? Type::list : Type::structure;
      column.children.resize(column.type == Type::list ? 1 : 0);
      field.children.resize(column.children.size());
    } else if (!column.is_group() || document_.kind(node) != kind_of_group(column)) {
      field = {.evidence = is_container || column.is_group()
                               ? Evidence::of_conflict()
                               : field.evidence.with(document_, node)};
      std::string name = std::move(column.name);
      column = field.evidence.column();
      column.name = std::move(name);
    }
    if (column.type == Type::structure) return widen_structure(column, field, node, depth);
    return column.is_group() ? widen_elements(column, field, node, depth) : RecordResult<>{};
  }

  RecordResult<> widen_elements(Column& group, ObservedField& field, NodeId node, int depth) {
    const size_t length = path_.size();
    for (size_t i = 0; i < document_.members(node).size(); ++i) {
      if (group.type == Type::map && !document_.counts(node, i)) continue;
      const Member member = document_.members(node)[i];
      path_ +=
          group.type == Type::map ? '.' + printable(member.name, 100) : fmt::format("[{}]", i + 1);
      if (!is_whole_text(member.name)) return invalid_name();
      if (auto widened =
              widen(group.children.front(), field.children.front(), member.value, depth + 1);
          !widened)
        return widened;
      path_.resize(length);
    }
    values_ += document_.members(node).size() * group.leaves();
    return {};
  }

  RecordResult<> widen_structure(Column& group, ObservedField& field, NodeId node, int depth) {
    const size_t length = path_.size();
    for (size_t i = 0; i < document_.members(node).size(); ++i) {
      if (!document_.counts(node, i)) continue;
      const Member member = document_.members(node)[i];
      path_ += (depth == 0 ? "" : ".") + printable(member.name, 100);
      if (!group.positions.contains(member.name)) {
        if (auto taken = take_unknown(group, field, member.name); !taken) return taken;
      }
      if (const size_t position = group.position_of(member.name, i);
          position < group.children.size()) {
        if (auto widened =
                widen(group.children[position], field.children[position], member.value, depth + 1);
            !widened)
          return widened;
      }
      path_.resize(length);
    }
    return {};
  }

  RecordResult<> take_unknown(Column& group, ObservedField& field, std::string_view name) {
    if (unknown_fields_ == UnknownFields::reject) {
      return refuse("unknown_field",
                    fmt::format(R"(field "{}" is not in "schema"; add it there, or set )"
                                "unknown_fields to ignore or add_columns",
                                path_));
    }
    if (unknown_fields_ == UnknownFields::ignore) {
      ++ignored_;
      if (schema_.reported_ignored < most_reported_ignored && field.ignored.emplace(name).second) {
        ++schema_.reported_ignored;
        newly_ignored_.push_back(path_);
      }
      return {};
    }
    if (name.size() > longest_field_name || !is_whole_text(name)) return invalid_name();
    // Stops a huge row early. Each level of a column counts here.
    if (++added_ > most_leaves * deepest_nesting) return too_many_columns();
    group.add({.name = std::string{name}});
    field.children.emplace_back();
    last_added_ = path_;
    return {};
  }

  [[nodiscard]] std::unexpected<RecordError> invalid_name() const {
    return refuse(
        "invalid_field_name",
        fmt::format(
            R"(the name of field "{}" is not valid text of up to {} bytes; declare the object around it as json under "schema")",
            path_, longest_field_name));
  }

  [[nodiscard]] std::unexpected<RecordError> too_many_columns() const {
    return refuse("too_many_columns",
                  fmt::format(R"(field "{}" would take the files past {} columns; under "schema", )"
                              R"(declare objects whose keys vary as json or as {{"*": TYPE}})",
                              last_added_, most_leaves));
  }

  [[nodiscard]] std::unexpected<RecordError> mismatch(const Column& column, NodeId node) const {
    return refuse(
        "type_mismatch",
        fmt::format(R"(field "{}" is {}, which the type {} cannot hold unchanged; )"
                    R"(convert it in a step, or change its type under "schema")",
                    path_, describe_value(document_, node), printable(to_string(column), 200)));
  }

  Document& document_;
  UnknownFields unknown_fields_;
  ObservedSchema& schema_;
  ValueConverter converter_;
  std::string path_;
  std::string last_added_;
  size_t added_ = 0;
  uint64_t values_ = 0;
  uint64_t ignored_ = 0;
  std::vector<std::string> newly_ignored_;
};

}  // namespace

SchemaTracker::SchemaTracker(const std::optional<Column>& declared, UnknownFields unknown_fields,
                             OnIgnored on_ignored)
    : unknown_fields_(unknown_fields),
      on_ignored_(std::move(on_ignored)),
      observed_(std::make_shared<const ObservedSchema>(
          declared ? ObservedSchema{*declared, declared_field(*declared)} : ObservedSchema{})),
      schema_(to_schema(observed_->column)) {}

std::shared_ptr<const ObservedSchema> SchemaTracker::observed() const {
  const std::scoped_lock lock{mutex_};
  return observed_;
}

std::shared_ptr<const Column> SchemaTracker::schema() const {
  const std::scoped_lock lock{mutex_};
  return schema_;
}

RecordResult<> SchemaTracker::admit(Document& document, NodeId row) {
  const auto known = observed();
  Coverage coverage{document, unknown_fields_, *known};
  if (!coverage.covers(known->column, known->field, row) || coverage.values() > most_values)
    return widen_for(document, row);
  if (coverage.ignored() > 0) ignored_fields_ += coverage.ignored();
  return {};
}

RecordResult<> SchemaTracker::widen_for(Document& document, NodeId row) {
  const std::scoped_lock widening_lock{widening_};
  const auto before = observed();
  auto after = std::make_shared<ObservedSchema>(*before);
  Widening widening{document, unknown_fields_, *after};
  if (auto widened = widening.run(row); !widened) return widened;
  ignored_fields_ += widening.ignored();
  for (const std::string& path : widening.newly_ignored()) on_ignored_(path);
  auto next = after->column == before->column ? schema() : to_schema(after->column);
  const std::scoped_lock lock{mutex_};
  observed_ = std::move(after);
  schema_ = std::move(next);
  return {};
}

}  // namespace penstock::parquet
