#include "repair/error_subject.h"

#include <algorithm>

#include "base/text.h"

namespace penstock {
namespace {

std::string_view first_word(std::string_view text) {
  return text.substr(0, text.find_first_of(" :,;"));
}

// As in `column qty: ...` or `column "unit price" of ...`.
std::string named_thing(std::string_view text) {
  for (const std::string_view kind : {"column ", "field ", "constraint "}) {
    if (!text.starts_with(kind)) continue;
    const std::string_view rest = text.substr(kind.size());
    const std::string_view name =
        rest.starts_with('"') ? rest.substr(1, rest.find('"', 1) - 1) : first_word(rest);
    if (!name.empty() && !is_digit(name.front())) return std::string{kind} += name;
  }
  return "";
}

// The elements of an array count as one.
std::string named_path(std::string_view text) {
  const size_t root = text.find_first_of(".[ ");
  const std::string_view field = text.substr(0, root);
  if (root == std::string_view::npos || text[root] == ' ' || first_word(text).size() < root + 2 ||
      (field != "value" && field != "key" && field != "headers"))
    return "";
  std::string path;
  for (const char c : first_word(text)) {
    if (!is_digit(c) || !(path.ends_with('[') || path.ends_with("[*"))) {
      path += c;
    } else if (path.ends_with('[')) {
      path += '*';
    }
  }
  return path;
}

std::string named_place(std::string_view message) {
  const std::string_view place = message.substr(0, message.find(": "));
  const bool is_place =
      !place.contains(' ') && !place.empty() && is_digit(place.back()) &&
      (place.contains(".lua:") || place.contains(".yaml:") || place.contains(".yml:"));
  return is_place ? std::string{place} : "";
}

}  // namespace

std::string subject_of_error(std::string_view message) {
  constexpr size_t longest = 200;
  // What follows in brackets quotes the record.
  const std::string_view text = message.substr(0, std::min<size_t>(message.find(" ("), 500));
  bool is_quoted = false;
  for (size_t at = 0; at < text.size(); ++at) {
    is_quoted ^= text[at] == '"';
    if (is_quoted || (at > 0 && text[at - 1] != ' ')) continue;
    std::string subject = named_thing(text.substr(at));
    if (subject.empty()) subject = named_path(text.substr(at));
    if (!subject.empty()) return subject.substr(0, longest);
  }
  return named_place(text).substr(0, longest);
}

}  // namespace penstock
