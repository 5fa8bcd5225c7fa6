#include "pipeline/slots.h"

#include <algorithm>
#include <bit>
#include <functional>

#include "record/number.h"

namespace penstock {

void CellBuffer::add(Cell::Kind kind, std::string_view text, LogicalType type) {
  constexpr std::less_equal<> at_most;
  const bool is_in_message =
      at_most(message_value.begin(), text.begin()) && at_most(text.end(), message_value.end());
  cells.emplace_back(kind, is_in_message ? text : storage->copy(text), type);
  bytes += text.size();
}

SlotFiller::SlotFiller(const Slot& slot, Formats formats, const config::Value& params,
                       Sandbox& sandbox, config::Problems& problems)
    : slot_(&slot),
      quotes_strings_((slot.form == Slot::Form::payload && formats.value == Format::json) ||
                      (slot.form == Slot::Form::key && formats.key == Format::json)),
      key_width_(formats.key_width),
      document_(&sandbox.document()) {
  const bool has_columns = slot.form == Slot::Form::row && !slot.source.children.empty();
  if (slot.form != Slot::Form::text && slot.form != Slot::Form::headers &&
      slot.form != Slot::Form::change && !has_columns)
    expressions_.emplace_back(slot.source, params, sandbox, problems);
  for (const config::Value& piece : slot.source.children) {
    if (has_columns || piece.key == config::expression_piece)
      expressions_.emplace_back(piece, params, sandbox, problems);
  }
  for (const config::Value& column : slot.columns.children)
    expressions_.emplace_back(column, params, sandbox, problems);
}

RecordResult<> SlotFiller::fill(Record& record, bool deletes, CellBuffer& out) const {
  if (slot_->use == (deletes ? Slot::Use::to_write : Slot::Use::to_delete))
    return slot_->form == Slot::Form::fields ? RecordResult<>{} : add_value(no_node, out);
  if (slot_->form == Slot::Form::headers) return add_headers(record, out);
  if (slot_->form == Slot::Form::text) return fill_template(record, out);
  if (slot_->form == Slot::Form::row) return fill_row(record, out);
  if (slot_->form == Slot::Form::rows) return fill_rows(record, out);
  if (slot_->form == Slot::Form::change) {
    return add_value(
        record.change == no_node ? no_node : document_->find(record.change, slot_->source.text),
        out);
  }
  const Expression& expression = expressions_.front();
  const auto node = expression.evaluate(record, slot_->source.key);
  if (!node) return std::unexpected(node.error());
  if (slot_->form == Slot::Form::time) return add_time(*node, out);
  if (slot_->form == Slot::Form::encoded) return add_encoded(record, *node, out);
  if (slot_->form == Slot::Form::key && add_integer_key(*node, out)) return {};
  const bool may_be_nil = slot_->form == Slot::Form::value || slot_->form == Slot::Form::key;
  if (*node == no_node && !may_be_nil && !record.is_tombstone()) {
    return refuse("missing_value",
                  fmt::format("{} is nil for this record, so there is nothing to write; "
                              R"(leave such records out with "when")",
                              expression.text()));
  }
  if (may_be_nil || slot_->form == Slot::Form::payload || slot_->form == Slot::Form::typed) {
    const bool is_json = quotes_strings_ && *node != no_node && !document_->is(*node, Kind::bytes);
    return is_json ? add_json(*node, out) : add_value(*node, out);
  }
  if (slot_->form == Slot::Form::fields)
    return *node == no_node ? RecordResult<>{} : add_fields(*node, out);
  return slot_->form == Slot::Form::line ? add_line(*node, out) : add_json(*node, out);
}

RecordResult<NodeId> SlotFiller::evaluate_object(const Expression& expression,
                                                 Record& record) const {
  auto node = expression.evaluate(record, slot_->source.key);
  if (!node || document_->is(*node, Kind::object)) return node;
  if (*node == no_node && record.is_tombstone()) return document_->make(Kind::object);
  return refuse(
      "not_an_object",
      fmt::format(
          R"({} is {}, so it has no fields to make columns of; list the columns under "columns")",
          expression.text(), describe(*document_, *node)));
}

RecordResult<NodeId> SlotFiller::make_row(const std::vector<config::Value>& columns,
                                          std::span<const Expression> expressions,
                                          Record& record) const {
  const auto all_fields = std::ranges::find(columns, "*", &config::Value::key);
  auto row =
      columns.empty() || all_fields != columns.end()
          ? evaluate_object(expressions[static_cast<size_t>(all_fields - columns.begin())], record)
          : document_->make(Kind::object);
  if (!row) return row;
  if (all_fields != columns.end()) {
    // The other sinks must not see this one's columns in the record.
    const NodeId fields = std::exchange(*row, document_->make(Kind::object));
    for (const Member member : document_->members(fields)) {
      if (member.value != no_node) document_->append(*row, member.name, member.value);
    }
  }
  for (size_t i = 0; i < columns.size(); ++i) {
    if (columns[i].key == "*") continue;
    const auto node = expressions[i].evaluate(record, columns[i].key);
    if (!node) return node;
    const bool is_null = *node == no_node && slot_->form == Slot::Form::row;
    document_->set(*row, columns[i].key, is_null ? document_->make_null() : *node);
  }
  return row;
}

RecordResult<> SlotFiller::fill_row(Record& record, CellBuffer& out) const {
  const auto row = make_row(slot_->source.children, expressions_, record);
  if (!row) return std::unexpected(row.error());
  if (auto added = add_json(*row, out); !added) return added;
  return slot_->admit(*document_, *row);
}

RecordResult<> SlotFiller::fill_rows(Record& record, CellBuffer& out) const {
  constexpr size_t most_rows = 100'000;
  // A sink needs far more memory for a row than `{}` takes, so `batch.bytes` must count it.
  constexpr size_t bytes_per_row = 64;
  const Expression& expression = expressions_.front();
  const auto array = expression.evaluate(record, slot_->source.key);
  if (!array) return std::unexpected(array.error());
  if (*array == no_node || document_->is(*array, Kind::null)) return add_value(*array, out);
  if (!document_->is(*array, Kind::array)) {
    return refuse("not_an_array", fmt::format(R"({} is {}, but "rows" needs an array)",
                                              expression.text(), describe(*document_, *array)));
  }
  const size_t count = document_->members(*array).size();
  if (count > most_rows) {
    return refuse("record_too_large", fmt::format("{} has more than {} elements; split the record",
                                                  expression.text(), format_count(most_rows)));
  }
  const auto& columns = slot_->columns.children;
  const NodeId rows = columns.empty() ? *array : document_->make(Kind::array);
  for (size_t i = 0; i < count; ++i) {
    Record element = record;
    element.value = document_->members(*array)[i].value;
    if (!columns.empty()) {
      const auto row = make_row(columns, std::span{expressions_}.subspan(1), element);
      if (!row) return std::unexpected(row.error());
      document_->append(rows, {}, *row);
    } else if (!document_->is(element.value, Kind::object)) {
      return refuse(
          "not_an_object",
          fmt::format(R"({}[{}] is {}, so it has no fields; list the columns under "columns")",
                      expression.text(), i + 1, describe(*document_, element.value)));
    }
  }
  out.bytes += count * bytes_per_row;
  return add_json(rows, out);
}

RecordResult<> SlotFiller::add_value(NodeId node, CellBuffer& out) const {
  if (node == no_node) {
    out.cells.emplace_back();
  } else if (const Kind kind = document_->kind(node); kind == Kind::null) {
    out.cells.emplace_back(Cell::Kind::null, "", document_->type(node));
  } else if (kind == Kind::string || kind == Kind::bytes) {
    out.add(kind == Kind::string ? Cell::Kind::text : Cell::Kind::bytes, document_->text(node),
            document_->type(node));
  } else {
    return add_json(node, out);
  }
  return {};
}

// The other forms are text that a sink writes as it is, so it has no use for the types inside.
bool SlotFiller::needs_element_types(NodeId node) const {
  return document_->has_types() && document_->is_container(node) &&
         (slot_->form == Slot::Form::value || slot_->form == Slot::Form::typed ||
          slot_->form == Slot::Form::fields || slot_->form == Slot::Form::row ||
          slot_->form == Slot::Form::rows);
}

RecordResult<> SlotFiller::add_json(NodeId node, CellBuffer& out) const {
  const bool marks_types = needs_element_types(node);
  if (const auto text = node == no_node ? "null" : document_->verbatim(node);
      !marks_types && text && text->size() <= max_value_size) {
    out.add(Cell::Kind::json, *text, document_->type(node));
    return {};
  }
  out.scratch.clear();
  out.scratch_marks.clear();
  const auto written = marks_types ? document_->write(node, out.scratch, out.scratch_marks)
                                   : document_->write(node, out.scratch);
  if (!written) {
    return refuse(
        "record_too_large",
        fmt::format("cannot write {}: {}",
                    expressions_.empty() ? slot_->source.text : expressions_.front().text(),
                    written.error()));
  }
  if (out.scratch_marks.empty()) {
    out.add(Cell::Kind::json, out.scratch, document_->type(node));
  } else {
    out.cells.push_back(Cell::nested(out.scratch, out.scratch_marks, *out.storage));
    out.bytes += out.scratch.size();
  }
  return {};
}

RecordResult<> SlotFiller::add_encoded(const Record& record, NodeId node, CellBuffer& out) const {
  out.scratch.clear();
  const auto kind = slot_->encode(*document_, record, node, out.scratch);
  if (!kind)
    return refuse(kind.error().type,
                  fmt::format("{} {}", expressions_.front().text(), kind.error().message));
  out.add(*kind, out.scratch);
  return {};
}

bool SlotFiller::add_integer_key(NodeId node, CellBuffer& out) const {
  if (key_width_ == 0 || !document_->is(node, Kind::number)) return false;
  const auto number = exact_integer(document_->text(node));
  if (!number || (key_width_ == sizeof(int32_t) && !std::in_range<int32_t>(*number))) return false;
  const auto bytes = std::bit_cast<std::array<char, sizeof(int64_t)>>(std::byteswap(*number));
  out.add(Cell::Kind::bytes, {bytes.end() - key_width_, bytes.end()});
  return true;
}

RecordResult<> SlotFiller::add_time(NodeId node, CellBuffer& out) const {
  // Kafka's timestamp of a record that has none.
  constexpr int64_t no_time = -1;
  std::optional<int64_t> millis;
  if (node == no_node || document_->is(node, Kind::null)) {
    millis = no_time;
  } else if (document_->is(node, Kind::number)) {
    millis = exact_integer(document_->text(node));
  } else if (const auto time = document_->is(node, Kind::string) ? parse_time(document_->text(node))
                                                                 : std::nullopt;
             time >= UnixMicros{}) {
    millis = std::chrono::floor<Duration>(time->time_since_epoch()).count();
  }
  if (!millis || *millis < no_time) {
    return refuse(
        "invalid_timestamp",
        fmt::format(
            R"({} is {} that is no time since 1970; "{}" takes whole milliseconds, or a time such as 2026-03-15T08:00:00Z)",
            expressions_.front().text(), describe(*document_, node), slot_->source.key));
  }
  if (*millis == no_time) return add_value(no_node, out);
  out.add(Cell::Kind::json, fmt::format_int{*millis}.c_str());
  return {};
}

RecordResult<> SlotFiller::add_line(NodeId node, CellBuffer& out) const {
  if (!document_->is(node, Kind::string) && !document_->is(node, Kind::bytes))
    return add_json(node, out);
  std::string_view text = document_->text(node);
  // Many producers include the line break at the end.
  if (text.ends_with('\n')) text.remove_suffix(text.ends_with("\r\n") ? 2 : 1);
  if (text.contains('\n') || text.contains('\r')) {
    return refuse("line_break",
                  "the text has a line break, so it would be read as several records; "
                  "remove it in a step, or use a JSON format");
  }
  out.add(Cell::Kind::text, text);
  return {};
}

RecordResult<> SlotFiller::add_fields(NodeId node, CellBuffer& out) const {
  if (document_->kind(node) != Kind::object) {
    return refuse(
        "not_an_object",
        fmt::format(
            R"({} is {}, so it has no fields to match with columns; list the columns under "columns")",
            expressions_.front().text(), describe(*document_, node)));
  }
  for (const Member& member : document_->members(node)) {
    if (member.value == no_node) continue;
    out.add(Cell::Kind::text, member.name);
    if (auto added = add_value(member.value, out); !added) return added;
  }
  return {};
}

RecordResult<> SlotFiller::add_headers(const Record& record, CellBuffer& out) const {
  if (record.headers == no_node) {
    for (const auto& [name, value] : record.message->headers) {
      out.add(Cell::Kind::text, name);
      out.add(value ? Cell::Kind::bytes : Cell::Kind::null, value.value_or(""));
    }
    return {};
  }
  // Kafka allows several headers with one name, so each of them is kept.
  for (size_t i = 0; i < document_->members(record.headers).size(); ++i) {
    const Member header = document_->members(record.headers)[i];
    if (header.value == no_node) continue;
    out.add(Cell::Kind::text, header.name);
    if (auto added = add_value(header.value, out); !added) return added;
  }
  return {};
}

RecordResult<> SlotFiller::fill_template(Record& record, CellBuffer& out) const {
  std::string& text = out.scratch;
  text.clear();
  auto expression = expressions_.begin();
  for (const config::Value& piece : slot_->source.children) {
    if (piece.key == config::literal_piece) {
      text += piece.text;
      continue;
    }
    const auto node = expression->evaluate(record, slot_->source.key);
    if (!node) return std::unexpected(node.error());
    if (*node == no_node || document_->is(*node, Kind::null) || document_->is_container(*node)) {
      return refuse(
          "missing_value",
          fmt::format(R"({} is {} for this record, but "{}" needs text or a number there)",
                      expression->text(), describe(*document_, *node), slot_->source.key));
    }
    if (auto escaped = slot_->escape(document_->text(*node), text); !escaped) {
      return refuse(escaped.error().type,
                    fmt::format("{} {}", expression->text(), escaped.error().message));
    }
    ++expression;
  }
  if (auto checked = slot_->check != nullptr ? slot_->check(text) : RecordResult<>{}; !checked)
    return checked;
  out.add(Cell::Kind::text, text);
  return {};
}

}  // namespace penstock
