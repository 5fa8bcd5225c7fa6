#pragma once

#include <string>
#include <vector>

#include "decode/decoder.h"
#include "sink/sink.h"
#include "transform/expression.h"

namespace penstock {

// Collects the cells of one item.
struct CellBuffer {
  // Points to the message's own bytes where it can, and otherwise to a copy in `storage`.
  void add(Cell::Kind kind, std::string_view text, LogicalType type = {});

  std::string_view message_value;
  Arena* storage = nullptr;
  std::vector<Cell> cells;
  size_t bytes = 0;
  std::string scratch;
  std::vector<TypeMark> scratch_marks;
};

// A sink's slot, compiled for one sandbox.
class SlotFiller {
 public:
  SlotFiller(const Slot& slot, Formats formats, const config::Value& params, Sandbox& sandbox,
             config::Problems& problems);

  RecordResult<> fill(Record& record, bool deletes, CellBuffer& out) const;

 private:
  RecordResult<> fill_template(Record& record, CellBuffer& out) const;
  RecordResult<> fill_row(Record& record, CellBuffer& out) const;
  RecordResult<> fill_rows(Record& record, CellBuffer& out) const;
  // A column whose expression is nil is null in a row, and left out in rows.
  RecordResult<NodeId> make_row(const std::vector<config::Value>& columns,
                                std::span<const Expression> expressions, Record& record) const;
  RecordResult<NodeId> evaluate_object(const Expression& expression, Record& record) const;
  RecordResult<> add_value(NodeId node, CellBuffer& out) const;
  RecordResult<> add_json(NodeId node, CellBuffer& out) const;
  [[nodiscard]] bool needs_element_types(NodeId node) const;
  RecordResult<> add_encoded(const Record& record, NodeId node, CellBuffer& out) const;
  // Returns false if the source's keys are no integers, or this one does not fit them.
  bool add_integer_key(NodeId node, CellBuffer& out) const;
  RecordResult<> add_time(NodeId node, CellBuffer& out) const;
  RecordResult<> add_line(NodeId node, CellBuffer& out) const;
  RecordResult<> add_fields(NodeId node, CellBuffer& out) const;

  RecordResult<> add_headers(const Record& record, CellBuffer& out) const;

  const Slot* slot_;
  // A payload or key is written as JSON, even if it is a string.
  bool quotes_strings_;
  size_t key_width_;
  Document* document_;
  // The slot's one expression, or all the expressions of a template or of a row's columns. Rows
  // have their array's and then their columns'.
  std::vector<Expression> expressions_;
};

}  // namespace penstock
