#pragma once

#include <string>
#include <vector>

#include "base/secrets.h"

namespace penstock {

// Aligned columns for people. Cells are cleaned of secrets and terminal escapes.
class TextTable {
 public:
  // A heading that starts with `>` has its column aligned to the right.
  TextTable(std::vector<std::string> headings, Secrets secrets);

  // Requires a cell for each heading.
  void add(std::vector<std::string> cells);
  [[nodiscard]] size_t size() const { return rows_.size() - 1; }

  // Each line has its end.
  [[nodiscard]] std::string str() const;

 private:
  Secrets secrets_;
  std::vector<bool> aligns_right_;
  std::vector<std::vector<std::string>> rows_;
};

}  // namespace penstock
