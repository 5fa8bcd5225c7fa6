#include "config/reference.h"

#include <algorithm>

#include "base/text.h"
#include "config/scalars.h"

namespace penstock::config {
namespace {

std::string describe_type(const Option& option) {
  std::vector<std::string> words;
  words.reserve(option.words.size());
  for (const auto& word : option.words) words.push_back('`' + word + '`');
  const auto amount = [&](const char* noun) {
    std::string text = noun;
    if (option.min == option.max) return "only " + std::to_string(option.min);
    if (option.min != Option{}.min || option.max != Option{}.max)
      text += " " + describe_range(option);
    return words.empty() ? text : text + ", or " + join(words, ", ");
  };
  switch (option.type) {
    case Type::text:
      return "text";
    case Type::boolean:
      return "`true`, `false`";
    case Type::toggle:
      return "`true`, `false` or the keys below";
    case Type::integer:
      return amount("number");
    case Type::duration:
      return amount("duration");
    case Type::size:
      return amount("size");
    case Type::choice:
      return join(words, ", ");
    case Type::path:
      return "path";
    case Type::expression:
      return "expression";
    case Type::script:
      return "Lua";
    case Type::text_template:
      return "template";
    case Type::data:
      return "any YAML";
    case Type::by_key:
      return option.name + "s";
    case Type::list:
      return "list of " + describe_type(option.children.front());
    case Type::map:
      return "map to " + describe_type(option.children.front());
    default:
      return "section";
  }
}

std::string describe_default(const Option& option) {
  if (option.required) return "required";
  return option.fallback.empty() ? option.computed_default : '`' + option.fallback + '`';
}

using Rows = std::vector<std::string>;

Rows rows_of(const Option& section, const std::string& prefix = "") {
  Rows rows;
  for (const Option& option : section.children) {
    if (option.type != Type::section || !option.help.empty()) {
      rows.push_back(fmt::format("| `{}{}` | {} | {} | {} |\n", prefix, option.name,
                                 describe_type(option), describe_default(option), option.help));
    }
    if (option.type == Type::section || option.type == Type::toggle) {
      std::ranges::move(rows_of(option, prefix + option.name + "."), std::back_inserter(rows));
    } else if (option.type == Type::list && option.children.front().type == Type::section) {
      std::ranges::move(rows_of(option.children.front(), prefix + option.name + "[]."),
                        std::back_inserter(rows));
    }
  }
  return rows;
}

std::string table(const Rows& rows) {
  return "| Key | Takes | Default | Meaning |\n| --- | --- | --- | --- |\n" + join(rows, "");
}

std::string chapter(std::string_view level, const Option& option, const Rows& rows) {
  return fmt::format("\n{} `{}`\n\n{}\n\n{}", level, option.name, option.help, table(rows));
}

// What all forms have in common is written once.
std::string variant_chapters(const Option& option) {
  const auto& forms = option.children.front().children;
  Rows common = rows_of(forms.front());
  for (const Option& form : forms) {
    const Rows own = rows_of(form);
    std::erase_if(common, [&](const auto& row) { return std::ranges::count(own, row) == 0; });
  }
  std::string text = chapter("##", option, common);
  for (const Option& form : forms) {
    Rows own = rows_of(form);
    std::erase_if(own, [&](const auto& row) { return std::ranges::count(common, row) > 0; });
    text += chapter("###", form, own);
  }
  return text;
}

}  // namespace

std::string reference(const Option& schema) {
  Option plain;
  std::string chapters;
  for (const Option& option : schema.children) {
    if (option.type == Type::section) {
      chapters += chapter("##", option, rows_of(option));
    } else if (!option.children.empty() && !option.children.front().children.empty()) {
      chapters += variant_chapters(option);
    } else {
      plain.children.push_back(option);
    }
  }
  return "\n## At the top\n\n" + table(rows_of(plain)) + chapters;
}

}  // namespace penstock::config
