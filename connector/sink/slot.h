#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "base/result.h"
#include "config/option.h"
#include "config/value.h"
#include "record/record.h"
#include "sink/item.h"

namespace penstock {

// An expression or a template that a sink needs from each record. A worker evaluates it into one or
// more cells of the item, so no sink sees Lua.
struct Slot {
  enum class Form : uint8_t {
    value,   // an expression's value, as any kind of cell
    json,    // an expression's value as JSON; nil fails the record, unless it is a tombstone
    line,    // likewise, but a string is itself, and a line break fails the record
    fields,  // an object, as a name and a value cell for each field; must be the last slot
    row,   // an object as JSON, with its types; `source` may be a map of columns, where `*` adds an
           // object's fields
    rows,  // an array of objects as JSON, with its types, or made by `columns`; nil is absent
    change,   // no expression: the member of `Record::change` that the source's text names
    time,     // milliseconds since 1970, from a number or a text; nil and -1 are absent
    text,     // a template
    payload,  // a value as the source's `format` would read it back; nil is absent
    key,      // likewise for `key_format`
    typed,    // like `value`, but it is the record's body: nil fails the record, unless it is a
              // tombstone
    encoded,  // an expression's value as `encode` writes it
    headers,  // no expression: a name and a value cell for each header; must be the last slot
  };

  // Whether the slot is evaluated for writes, deletes or both. Otherwise its cell is absent.
  enum class Use : uint8_t { always, to_write, to_delete };

  Form form = Form::value;
  // The setting that holds the expression or template.
  config::Value source;
  // Templates: appends an expression's text so that it stays data where it goes, or refuses it.
  RecordResult<> (*escape)(std::string_view text, std::string& out) = nullptr;
  // Templates: may refuse the whole text.
  RecordResult<> (*check)(std::string_view text) = nullptr;
  // All items of a batch have the same cell here. Such slots must come first.
  bool same_in_batch = false;
  Use use = Use::always;
  // A `value` that is a column or an argument, or an `encoded` body. One that only steers the write
  // is shown apart.
  bool is_data = true;
  // `preview` and `test` leave it out, since it changes nothing that is written.
  bool is_hidden = false;
  // Rows: a map as for a row, in whose expressions `value` is the element. May be empty.
  config::Value columns;
  // A row: may refuse it. Workers call it, side by side.
  std::function<RecordResult<>(Document&, NodeId)> admit;
  // Encoded: writes the cell's text to the empty `out` and returns its kind, or refuses the node,
  // which may be `no_node`. The expression is put before a refusal's message.
  RecordResult<Cell::Kind> (*encode)(Document&, const Record&, NodeId, std::string& out) = nullptr;
};

// For a sink that passes records on whole: the key, the body, and then the headers.
[[nodiscard]] inline std::vector<Slot> message_slots(const config::Value& key,
                                                     const config::Value& body) {
  return {{Slot::Form::key, key}, {Slot::Form::payload, body}, {Slot::Form::headers}};
}

}  // namespace penstock
