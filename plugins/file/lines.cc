#include "file/lines.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "base/files.h"
#include "base/text.h"
#include "base/units.h"

namespace penstock::file {
namespace {

bool looks_like_formula(std::string_view text) {
  if (text.empty() || !std::string_view{"=+-@\t\r"}.contains(text.front())) return false;
  const auto is_of_number = [](char c) { return is_digit(c) || c == '.'; };
  const bool has_sign = text.front() == '-' || text.front() == '+';
  return !has_sign || !std::ranges::all_of(text.substr(1), is_of_number);
}

void append_field(std::string_view text, bool guards, std::string& out) {
  const bool is_quoted = text.empty() || text.find_first_of("\",\r\n") != std::string_view::npos;
  if (is_quoted) out += '"';
  if (guards && looks_like_formula(text)) out += '\'';
  for (const char c : text) out.append(c == '"' ? 2 : 1, c);
  if (is_quoted) out += '"';
}

}  // namespace

void append_csv_row(std::span<const Cell> cells, bool escapes_formulas, std::string& out) {
  const size_t start = out.size();
  for (const Cell& cell : cells) {
    if (&cell != cells.data()) out += ',';
    if (cell.kind() == Cell::Kind::bytes) {
      append_field(base64(cell.text()), escapes_formulas, out);
    } else if (cell.kind() == Cell::Kind::text || cell.kind() == Cell::Kind::json) {
      append_field(cell.text(), escapes_formulas && cell.kind() == Cell::Kind::text, out);
    }
  }
  // CSV readers skip a blank line, so an empty row is written as "".
  out += out.size() == start ? "\"\"\n" : "\n";
}

void LineFormat::append(const Item& item, std::string& out) const {
  if (csv_header.empty()) {
    out.append(item.cells[first_cell].text()) += '\n';
  } else {
    append_csv_row(item.cells.subspan(first_cell), escapes_formulas, out);
  }
}

bool write_lines(int descriptor, Batch batch, const LineFormat& format, std::string& buffer,
                 const std::function<void(size_t)>& on_block) {
  constexpr size_t write_size = 256 * KiB;
  buffer.clear();
  for (const Item* item : batch) {
    format.append(*item, buffer);
    if (buffer.size() < write_size && item != batch.back()) continue;
    if (!write_all(descriptor, buffer)) return false;
    on_block(buffer.size());
    buffer.clear();
  }
  return true;
}

}  // namespace penstock::file
