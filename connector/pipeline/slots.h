#pragma once

#include <string>
#include <vector>

#include "decode/decoder.h"
#include "sink/sink.h"
#include "transform/expression.h"

namespace penstock {

// The cells of one item, as they are being made.
struct CellBuffer {
  // Points to the message's own bytes where it can, and otherwise to a copy in `storage`.
  void add(Cell::Kind kind, std::string_view text);

  std::string_view message_value;
  Arena* storage = nullptr;
  std::vector<Cell> cells;
  size_t bytes = 0;
  std::string scratch;
};

// A sink's slot, compiled for one sandbox.
class SlotFiller {
 public:
  SlotFiller(const Slot& slot, Formats formats, const config::Value& params, Sandbox& sandbox,
             config::Problems& problems);

  RecordResult<> fill(Record& record, bool deletes, CellBuffer& out) const;

 private:
  RecordResult<> fill_template(Record& record, CellBuffer& out) const;
  RecordResult<> add_value(NodeId node, CellBuffer& out) const;
  RecordResult<> add_json(NodeId node, CellBuffer& out) const;
  RecordResult<> add_line(NodeId node, CellBuffer& out) const;
  RecordResult<> add_fields(NodeId node, CellBuffer& out) const;

  RecordResult<> add_headers(const Record& record, CellBuffer& out) const;

  const Slot* slot_;
  // A payload or key is written as JSON, even if it is a string.
  bool quotes_strings_;
  Document* document_;
  // One, or those of a template.
  std::vector<Expression> expressions_;
};

}  // namespace penstock
