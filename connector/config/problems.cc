#include "config/problems.h"

#include <algorithm>

#include "base/text.h"
#include "base/units.h"

namespace penstock::config {

std::string to_string(const Where& where) {
  if (where.line == 0) return where.file;
  return fmt::format("{}:{}:{}", where.file, where.line, where.column);
}

std::vector<std::string> Problems::lines(const Secrets& secrets) const {
  auto sorted = found_;
  if (has_errors_) sorted.insert(sorted.end(), likely_causes_.begin(), likely_causes_.end());
  std::ranges::stable_sort(sorted, {}, [](const auto& problem) {
    return std::tie(problem.first.file, problem.first.line, problem.first.column);
  });
  std::vector<std::string> lines;
  for (const auto& [where, message] : sorted) {
    auto line = printable(secrets.redact(to_string(where) + ": " + message), 2 * KiB);
    if (lines.empty() || lines.back() != line) lines.push_back(std::move(line));
  }
  return lines;
}

}  // namespace penstock::config
