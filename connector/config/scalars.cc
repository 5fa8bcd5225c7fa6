#include "config/scalars.h"

#include <algorithm>

#include "base/text.h"
#include "base/units.h"
#include "record/document.h"

namespace penstock::config {
namespace {

std::string format_amount(const Option& option, int64_t amount) {
  if (option.type == Type::duration) return format_duration(Duration{amount});
  if (option.type == Type::size) return format_size(static_cast<size_t>(amount));
  return std::to_string(amount);
}

Result<int64_t> read_amount(const Option& option, std::string_view text) {
  if (std::ranges::count(option.words, text) > 0) return -1;
  std::optional<int64_t> amount;
  std::string expected = "a whole number";
  if (option.type == Type::duration) {
    expected = "a duration with a unit, such as 500ms, 30s, 5m, 2h or 7d";
    if (const auto duration = parse_duration(text)) amount = duration->count();
  } else if (option.type == Type::size) {
    expected = "a size with a unit, such as 512KiB, 64MiB or 1GiB";
    amount = parse_size(text);
  } else {
    amount = parse_integer(text);
  }
  if (amount && *amount >= option.min && *amount <= option.max) return *amount;
  if (amount) expected = describe_range(option);
  for (const auto& word : option.words) expected += ", or " + word;
  return fail(R"({}, not "{}")", expected, text);
}

// Where the `}}` that ends an expression stands. Braces in Lua's strings and tables do not count.
size_t find_expression_end(std::string_view text) {
  int depth = 0;
  char quote = '\0';
  for (size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (quote != '\0') {
      if (c == '\\') ++at;
      if (c == quote) quote = '\0';
    } else if (c == '"' || c == '\'') {
      quote = c;
    } else if (depth == 0 && text.substr(at).starts_with("}}")) {
      return at;
    } else if (c == '{' || c == '}') {
      depth += c == '{' ? 1 : -1;
    }
  }
  return std::string_view::npos;
}

}  // namespace

std::string describe_range(const Option& option) {
  const std::string lowest = format_amount(option, option.min);
  if (option.max == Option{}.max) return "at least " + lowest;
  return fmt::format("from {} to {}", lowest, format_amount(option, option.max));
}

Result<int64_t> read_number(const Option& option, std::string_view text) {
  switch (option.type) {
    case Type::boolean:
    case Type::toggle: {
      const std::string word = to_lower(text);
      if (word == "true" || word == "false") return word == "true" ? 1 : 0;
      return fail(R"(true or false, not "{}")", text);
    }
    case Type::choice: {
      const auto found = std::ranges::find(option.words, text);
      if (found != option.words.end()) return found - option.words.begin();
      return fail(R"(one of {}, not "{}"{})", join(option.words, ", "), text,
                  suggestion(text, option.words));
    }
    case Type::integer:
    case Type::duration:
    case Type::size:
      return read_amount(option, text);
    default:
      return 0;
  }
}

Result<std::vector<std::string_view>> split_template(std::string_view text) {
  std::vector<std::string_view> pieces;
  for (size_t open = text.find("{{"); open != std::string_view::npos; open = text.find("{{")) {
    pieces.push_back(text.substr(0, open));
    text.remove_prefix(open + 2);
    const size_t close = find_expression_end(text);
    if (close == std::string_view::npos) return fail("a {{{{ is not closed with }}}}");
    pieces.push_back(text.substr(0, close));
    text.remove_prefix(close + 2);
  }
  pieces.push_back(text);
  return pieces;
}

bool is_json_number(std::string_view text) {
  Document document;
  return document.is(document.parse(text).value_or(no_node), Kind::number);
}

Result<> check_not_url(std::string_view path) {
  path = trim(path);
  const size_t end = path.find(":/");
  const auto is_of_scheme = [](char c) {
    return is_name_char(c) || c == '+' || c == '-' || c == '.';
  };
  if (end == std::string_view::npos || !std::ranges::all_of(path.substr(0, end), is_of_scheme))
    return {};
  return fail(
      R"("{}://" starts a URL, and only local files and folders can be named here; )"
      R"(give a path, such as that of a mounted disk. A file sink's "dir" also takes s3://)",
      path.substr(0, end));
}

}  // namespace penstock::config
