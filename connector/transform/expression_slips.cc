#include "transform/expression_slips.h"

#include <algorithm>

#include "base/clock.h"
#include "base/text.h"
#include "record/record.h"

namespace penstock {
namespace {

constexpr size_t nowhere = std::string_view::npos;

std::string without_strings(std::string text) {
  char quote = '\0';
  bool is_escaped = false;
  for (char& c : text) {
    if (quote == '\0') {
      if (c == '"' || c == '\'') quote = c;
    } else if (c == quote && !is_escaped) {
      quote = '\0';
    } else {
      is_escaped = !is_escaped && c == '\\';
      c = ' ';
    }
  }
  return text;
}

std::string_view name_at(std::string_view text, size_t start) {
  text.remove_prefix(start);
  return {text.begin(), std::ranges::find_if_not(text, is_name_char)};
}

Result<> check_param(std::string_view name, std::string_view params) {
  Document document;
  const NodeId given = document.parse(params).value_or(no_node);
  std::vector<std::string> names;
  if (document.is(given, Kind::object)) {
    for (const Member& member : document.members(given)) names.emplace_back(member.name);
  }
  if (std::ranges::count(names, name) > 0) return {};
  return fail(R"("params" has no "{}"{})", name, suggestion(name, names));
}

// Looks at the field after the dot at `dot`.
Result<> check_field(std::string_view code, size_t dot, std::string_view params) {
  const auto name = name_at(code, dot + 1);
  if (name.empty() || is_digit(name.front()) || dot == 0 || code[dot - 1] == '.') return {};
  const auto rest = code.substr(dot + 1 + name.size());
  const auto after_dash = rest.starts_with('-') ? name_at(rest, 1) : "";
  if (!after_dash.empty() && !is_digit(after_dash.front()) &&
      rest.find_first_of(".([", 1) != after_dash.size() + 1) {
    return fail(
        R"(Lua reads {0}-{1} as a subtraction; write ["{0}-{1}"] for a name, or put spaces around the minus)",
        name, after_dash);
  }
  const auto before = code.substr(0, dot);
  const bool is_param = before.ends_with("params") &&
                        (dot == 6 || (!is_name_char(code[dot - 7]) && code[dot - 7] != '.'));
  return is_param ? check_param(name, params) : Result<>{};
}

}  // namespace

Result<> check_for_slips(const std::string& text, std::string_view params) {
  if (text.starts_with("{{") && text.ends_with("}}")) {
    return fail(
        "this is already an expression, so leave out {{{{ }}}}; for a table in a table, write {{ "
        "{{");
  }
  if (parse_time(text) ||
      (text.size() > 1 && text.starts_with('0') && std::ranges::all_of(text, is_digit))) {
    return fail(R"(Lua reads {0} as a number; for the text, write '"{0}"')", text);
  }
  const std::string code = without_strings(text);
  if (code.contains("[0]")) return fail("arrays count from 1, so [0] is always nil");
  for (size_t dot = code.find('.'); dot != nowhere; dot = code.find('.', dot + 1)) {
    if (auto checked = check_field(code, dot, params); !checked) return checked;
  }
  return {};
}

std::string_view syntax_hint(std::string_view text) {
  if (text.contains("!=")) return "Lua writes != as ~=";
  if (text.contains("&&") || text.contains("||")) return "Lua writes && and || as and, or";
  if (text.contains('!')) return "Lua writes ! as not";
  if (text.contains("{{")) return "this is already an expression, so leave out {{ }}";
  if (text.contains(" = ")) return "Lua compares with ==";
  if (text.contains("\u00A0")) return "replace its non-breaking space with a plain one";
  if (text.ends_with(" and") || text.ends_with(" or") ||
      text.find_last_of("=<>+-*/") + 1 == text.size()) {
    return "if a # follows, YAML takes the rest for a comment: put quotes around the whole";
  }
  return R"(text needs Lua's quotes inside YAML's, as in '"some text"')";
}

std::string unknown_name_hint(const std::string& name) {
  if (name == "null") return "; a null field reads as nil, and json.null writes one";
  if (name == "os" || name == "io") return "; it is not in the sandbox";
  const std::vector<std::string> fields{field_names.begin(), field_names.end()};
  if (auto close = suggestion(name, fields); !close.empty()) return close;
  return fmt::format(R"(; did you mean value.{0}, or the text '"{0}"'?)", name);
}

}  // namespace penstock
