#include "config/odd_spaces.h"

#include <array>

#include "base/text.h"

namespace penstock::config {
namespace {

constexpr auto odd_spaces = std::to_array<std::pair<std::string_view, const char*>>(
    {{"\u00A0", "a no-break space (U+00A0)"},
     {"\u2002", "an en space (U+2002)"},
     {"\u2003", "an em space (U+2003)"},
     {"\u2007", "a figure space (U+2007)"},
     {"\u2009", "a thin space (U+2009)"},
     {"\u200B", "a zero-width space (U+200B)"},
     {"\u202F", "a narrow no-break space (U+202F)"},
     {"\u3000", "an ideographic space (U+3000)"},
     {"\uFEFF", "a byte order mark (U+FEFF)"}});

bool is_beside_syntax(std::string_view before, std::string_view after) {
  before = trim(before);
  after = trim(after);
  return before.empty() || after.empty() || std::string_view{":-,[{"}.contains(before.back()) ||
         std::string_view{":,]}#"}.contains(after.front());
}

}  // namespace

void note_odd_spaces(std::string_view text, const std::string& file, Problems& problems) {
  constexpr int most_named = 20;
  int named = 0;
  int number = 0;
  for (const std::string_view line : split(without_bom(text), '\n')) {
    ++number;
    if (trim(line).starts_with('#')) continue;
    for (const auto& [bytes, name] : odd_spaces) {
      const size_t at = line.find(bytes);
      if (at == std::string_view::npos ||
          !is_beside_syntax(line.substr(0, at), line.substr(at + bytes.size())))
        continue;
      problems.likely_cause(
          {file, number, static_cast<int>(at) + 1},
          fmt::format(
              "here is {}, which YAML does not take for a space; type a plain space instead",
              name));
      if (++named == most_named) return;
    }
  }
}

}  // namespace penstock::config
