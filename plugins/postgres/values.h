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
  // Requires a cell that is neither absent nor null. The text is the cell's own, or in `storage`.
  RecordResult<std::string_view> convert(const Cell& cell, const Column& column, Arena& storage);

  // `convert` collects the times whose zone the server must apply. Its text for those is right only
  // after `UtcTimes::resolve`.
  [[nodiscard]] UtcTimes& utc_times() { return utc_times_; }

 private:
  // Returns the cell's own text, or one that is valid until the next call.
  RecordResult<std::string_view> convert_scalar(const Cell& cell, TypeKind kind);
  RecordResult<std::string_view> convert_time(const Cell& cell, TypeKind kind);
  RecordResult<std::string_view> convert_time_of_day(std::string_view text);
  RecordResult<std::string_view> convert_array_literal(const Cell& cell, TypeKind kind);
  RecordResult<> append_array(NodeId array, TypeKind kind);

  UtcTimes utc_times_;
  Document document_;
  std::string scalar_;
  std::string array_;
};

}  // namespace penstock::postgres
