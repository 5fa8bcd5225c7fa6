#include "config/yaml_edit.h"

#include "base/text.h"

namespace penstock::config {
namespace {

size_t end_of_line(std::string_view text, size_t at) {
  return std::min(text.find_first_of("\r\n", at), text.size());
}

size_t end_of_quoted(std::string_view text, size_t at) {
  const char quote = text[at];
  for (++at; at < text.size(); ++at) {
    const bool escapes = quote == '"' ? text[at] == '\\' : text.substr(at).starts_with("''");
    if (!escapes && text[at] == quote) break;
    at += escapes ? 1 : 0;
  }
  return at;
}

// Up to the bracket that closes the entry's value or, for a scalar, the comma that follows it.
size_t end_in_flow(std::string_view text, size_t at) {
  int depth = 0;
  for (char last = ','; at < text.size(); ++at) {
    const char c = text[at];
    if (c == '#' && std::string_view{" \t\n"}.contains(text[at - 1])) {
      at = end_of_line(text, at);
    } else if ((c == '"' || c == '\'') && std::string_view{",:[{"}.contains(last)) {
      at = end_of_quoted(text, at);
    } else if (c == '{' || c == '[') {
      ++depth;
    } else if (depth == 0 && (c == ',' || c == '}')) {
      return at;
    } else if ((c == '}' || c == ']') && --depth == 0) {
      return at + 1;
    }
    if (!std::string_view{" \t\r\n#"}.contains(c)) last = c;
  }
  return text.size();
}

// The value goes on for as long as the lines are indented further than its key.
size_t end_in_block(std::string_view text, size_t at, size_t indent) {
  size_t end = end_of_line(text, at);
  for (size_t next = text.find('\n', end); next != std::string_view::npos;
       next = text.find('\n', next + 1)) {
    const std::string_view line = text.substr(next + 1, end_of_line(text, next + 1) - next - 1);
    const size_t own = line.find_first_not_of(' ');
    if (own == std::string_view::npos || (own <= indent && line[own] == '#')) continue;
    if (own <= indent) break;
    end = next + 1 + line.size();
  }
  return end;
}

}  // namespace

size_t position_of(std::string_view text, const Where& where) {
  size_t at = 0;
  for (int line = 1; line < where.line; ++line) at = text.find('\n', at) + 1;
  return std::min(at + static_cast<size_t>(where.column - 1), text.size());
}

size_t end_of_entry(std::string_view text, const Yaml& entry, bool is_in_flow) {
  const size_t at = position_of(text, entry.where);
  return is_in_flow ? end_in_flow(text, at)
                    : end_in_block(text, at, static_cast<size_t>(entry.where.column - 1));
}

}  // namespace penstock::config
