#pragma once

#include <istream>
#include <memory>
#include <optional>
#include <string_view>

#include "base/result.h"

namespace penstock {

// Reads a UTF-8 file of records, one a line, as people save it: blank lines, CRLF and a byte order
// mark are passed over.
class LineReader {
 public:
  LineReader(std::istream& input, size_t longest_line);

  // Empty at the end. Valid until the next call.
  Result<std::optional<std::string_view>> next();

 private:
  std::istream& input_;
  size_t longest_line_;
  std::unique_ptr<char[]> buffer_;
  size_t number_ = 0;
};

}  // namespace penstock
