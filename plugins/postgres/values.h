#pragma once

#include <string>

#include "base/arena.h"
#include "base/result.h"
#include "postgres/catalogue.h"
#include "postgres/utc_times.h"
#include "record/document.h"
#include "sink/item.h"

namespace penstock::postgres {

// Turns cells into the text that a column's type reads. It refuses values that the server would
// accept but misread, and leaves all other checks to the server.
class ValueConverter {
 public:
  // Requires a cell that has a value; see `lacks_value`. The text is the cell's own, or in
  // `storage`.
  RecordResult<std::string_view> convert(const Cell& cell, const Column& column, Arena& storage);

  // `convert` collects the times whose zone the server must apply. Its text for those is right only
  // after `UtcTimes::resolve`.
  [[nodiscard]] UtcTimes& utc_times() { return utc_times_; }

 private:
  // Returns the cell's own text, or one that is valid until the next call.
  RecordResult<std::string_view> convert_scalar(const Cell& cell, const Column& column);
  RecordResult<std::string_view> convert_json(const Cell& cell);
  RecordResult<std::string_view> convert_bits(const Cell& cell, const Column& column);
  RecordResult<std::string_view> convert_object(const Cell& cell, TypeKind kind);
  RecordResult<std::string_view> convert_count(const Cell& cell, TypeKind kind);
  // For a time of day or an interval.
  RecordResult<std::string_view> convert_clock(const Cell& cell, TypeKind kind);
  RecordResult<std::string_view> convert_time(const Cell& cell, TypeKind kind);
  RecordResult<std::string_view> convert_time_of_day(std::string_view text);
  RecordResult<std::string_view> convert_array_literal(const Cell& cell, TypeKind kind);
  RecordResult<> append_array(NodeId array, const Column& column);

  UtcTimes utc_times_;
  // For an array, and for one value or element.
  Document document_;
  Document inner_document_;
  std::string structured_;
  std::string scalar_;
  std::string array_;
};

}  // namespace penstock::postgres
