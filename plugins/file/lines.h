#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>

#include "sink/item.h"

namespace penstock::file {

// How an item's cells become a line.
struct LineFormat {
  // The cell that holds the line. For CSV, the first of the row's cells.
  size_t first_cell = 0;
  // Includes its line end. Empty unless the format is CSV.
  std::string csv_header;
  bool escapes_formulas = true;

  void append(const Item& item, std::string& out) const;
};

// Quotes as RFC 4180 does. `escapes_formulas` keeps a spreadsheet from taking text for a formula.
void append_csv_row(std::span<const Cell> cells, bool escapes_formulas, std::string& out);

// Writes through `buffer`, and calls `on_block` after each block of whole lines. Leaves `errno` set
// if it returns false.
[[nodiscard]] bool write_lines(int descriptor, Batch batch, const LineFormat& format,
                               std::string& buffer, const std::function<void(size_t)>& on_block);

}  // namespace penstock::file
