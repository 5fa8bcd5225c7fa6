#pragma once

#include "base/line_reader.h"

namespace penstock {

// Reads the values in an input file: one on each line or, if the file begins like indented JSON,
// one for each object. The elements of an indented array are values each.
class RecordReader {
 public:
  // Unless `is_json`, each line is a value, whatever it looks like.
  RecordReader(std::istream& input, size_t largest_record, bool is_json)
      : input_(input),
        lines_(input, largest_record),
        largest_record_(largest_record),
        layout_(is_json ? Layout::unknown : Layout::lines) {}

  // Empty at the end. Valid until the next call.
  Result<std::optional<std::string_view>> next();

  // Call at the end. Empty unless the file could have been meant otherwise than it was read.
  [[nodiscard]] std::string warning() const;

 private:
  enum class Layout : uint8_t { unknown, lines, indented };

  [[nodiscard]] bool continues(std::string_view first_line) const;
  // Moves text from `rest_` to `record_`. Returns whether that is whole.
  bool scan();
  bool take(char c);

  std::istream& input_;
  LineReader lines_;
  size_t largest_record_;
  Layout layout_;
  bool is_one_line_array_ = false;
  // Of the current line.
  std::string_view rest_;
  std::string record_;
  int depth_ = 0;
  bool is_in_array_ = false;
  bool is_in_string_ = false;
  bool is_escaped_ = false;
};

}  // namespace penstock
