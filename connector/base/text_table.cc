#include "base/text_table.h"

#include <algorithm>

namespace penstock {
namespace {

size_t width_of(const std::string& text) {
  return static_cast<size_t>(
      std::ranges::count_if(text, [](unsigned char c) { return (c & 0xC0) != 0x80; }));
}

}  // namespace

TextTable::TextTable(std::vector<std::string> headings, Secrets secrets)
    : secrets_(std::move(secrets)) {
  for (std::string& heading : headings) {
    aligns_right_.push_back(heading.starts_with('>'));
    if (aligns_right_.back()) heading.erase(0, 1);
  }
  rows_.push_back(std::move(headings));
}

void TextTable::add(std::vector<std::string> cells) {
  for (std::string& cell : cells) cell = secrets_.shown(std::move(cell));
  rows_.push_back(std::move(cells));
}

std::string TextTable::str() const {
  std::vector<size_t> widths(aligns_right_.size());
  for (const auto& row : rows_) {
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], width_of(row[i]));
  }
  std::string text;
  for (const auto& row : rows_) {
    for (size_t i = 0; i < row.size(); ++i) {
      const std::string padding(widths[i] - width_of(row[i]), ' ');
      text += aligns_right_[i] ? padding + row[i] : row[i] + padding;
      text += "  ";
    }
    text.erase(text.find_last_not_of(' ') + 1).push_back('\n');
  }
  return text;
}

}  // namespace penstock
