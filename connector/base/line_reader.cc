#include "base/line_reader.h"

#include "base/text.h"
#include "base/units.h"

namespace penstock {

// With room for a CR and the terminator.
LineReader::LineReader(std::istream& input, size_t longest_line)
    : input_(input),
      longest_line_(longest_line),
      buffer_(std::make_unique_for_overwrite<char[]>(longest_line + 2)) {}

Result<std::optional<std::string_view>> LineReader::next() {
  while (!input_.eof()) {
    ++number_;
    input_.getline(buffer_.get(), static_cast<std::streamsize>(longest_line_ + 2));
    if (input_.bad()) return fail("cannot read line {} of the input", number_);
    if (input_.fail() && !input_.eof())
      return fail("line {} is longer than {}, the most that this command takes; use Kafka", number_,
                  format_size(longest_line_));
    std::string_view line{buffer_.get(),
                          static_cast<size_t>(input_.gcount()) - (input_.eof() ? 0 : 1)};
    if (number_ == 1 && (line.starts_with("\xFF\xFE") || line.starts_with("\xFE\xFF")))
      return fail("the input is UTF-16; save it as UTF-8");
    if (number_ == 1) line = without_bom(line);
    if (line.ends_with('\r')) line.remove_suffix(1);
    if (!trim(line).empty()) return line;
  }
  return std::nullopt;
}

}  // namespace penstock
