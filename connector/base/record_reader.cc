#include "base/record_reader.h"

#include "base/text.h"
#include "base/units.h"

namespace penstock {

// A line of JSON Lines that is merely cut short must stay one bad record.
bool RecordReader::continues(std::string_view first_line) const {
  const std::string_view line = trim(first_line);
  if (!line.starts_with('{') && !line.starts_with('[')) return false;
  if (line.starts_with('[') && (line.ends_with(',') || line.ends_with('{') || line == "["))
    return true;
  if (!line.ends_with(',') && !line.ends_with('{') && !line.ends_with('[')) return false;
  const int next = input_.peek();
  return next == ' ' || next == '\t' || next == '"';
}

bool RecordReader::take(char c) {
  if (is_in_string_) {
    record_ += c;
    is_in_string_ = is_escaped_ || c != '"';
    is_escaped_ = !is_escaped_ && c == '\\';
    return false;
  }
  if (c == ' ' || c == '\t') return false;
  if (depth_ == 0 && (c == ',' || c == ']' || (c == '[' && !is_in_array_))) {
    if (c != ',') is_in_array_ = c == '[';
    return !record_.empty();
  }
  record_ += c;
  is_in_string_ = c == '"';
  if (c == '{' || c == '[') ++depth_;
  if ((c != '}' && c != ']') || depth_ == 0) return false;
  return --depth_ == 0;
}

bool RecordReader::scan() {
  while (!rest_.empty()) {
    const char c = rest_.front();
    rest_.remove_prefix(1);
    if (take(c)) return true;
  }
  return depth_ == 0 && !record_.empty();
}

Result<std::optional<std::string_view>> RecordReader::next() {
  record_.clear();
  while (!scan()) {
    if (record_.size() > largest_record_)
      return fail("a record is longer than {}, the most that this command takes; use Kafka",
                  format_size(largest_record_));
    const auto line = lines_.next();
    if (line && !*line && depth_ > 0)
      return fail(
          "the input begins as indented JSON, and ends within a record; close its brackets");
    if (!line || !*line) return line;
    is_one_line_array_ = layout_ == Layout::unknown && trim(**line).starts_with("[{");
    if (layout_ == Layout::unknown) layout_ = continues(**line) ? Layout::indented : Layout::lines;
    if (layout_ == Layout::lines) return line;
    rest_ = **line;
  }
  return record_;
}

std::string RecordReader::warning() const {
  if (!is_one_line_array_ || layout_ != Layout::lines) return "";
  return "the input's only line is an array, which is one record. If its elements are the records, "
         "indent the file or give each a line";
}

}  // namespace penstock
