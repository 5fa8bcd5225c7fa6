#include "config/reader.h"

#include <algorithm>

#include "base/secrets.h"
#include "base/text.h"
#include "config/scalars.h"

namespace penstock::config {
namespace {

using State = Value::State;

std::vector<std::string> names_of(const std::vector<Option>& options) {
  std::vector<std::string> names;
  std::ranges::transform(options, std::back_inserter(names), &Option::name);
  return names;
}

// Where `name` belongs, for a key that is spelled right but indented wrong.
std::string home_of(const Option& option, const std::string& name, const std::string& path) {
  for (const Option& child : option.children) {
    if (child.type != Type::section) continue;
    if (std::ranges::count(child.children, name, &Option::name) > 0) return path + child.name;
    if (auto home = home_of(child, name, path + child.name + "."); !home.empty()) return home;
  }
  return "";
}

Value default_for(const Option& option, const Where& where) {
  Value value{.key = option.name, .where = where};
  if (option.type == Type::section) {
    for (const Option& child : option.children) value.children.push_back(default_for(child, where));
  } else if (!option.fallback.empty()) {
    value.state = State::usable;
    value.text = option.fallback;
    value.number = read_number(option, option.fallback).value();
  }
  return value;
}

class Reader {
 public:
  Reader(const ReadOptions& options, const Secrets& secrets, Problems& problems)
      : options_(options), secrets_(secrets), problems_(problems) {}

  // `label` names the value in messages.
  Value read(const Yaml& yaml, const Option& option, const std::string& label) {
    Value value{.key = yaml.key, .where = yaml.where, .given = true, .first_line = yaml.first_line};
    value.state = read_into(value, yaml, option, label) ? State::usable : State::unusable;
    if (value && option.remember_secrets) option.remember_secrets(value, secrets_);
    if (value && option.check) {
      if (const auto checked = option.check(value); !checked) {
        problems_.error(value.where, "{}", checked.error());
        value.state = State::unusable;
      }
    }
    return value;
  }

 private:
  bool read_into(Value& value, const Yaml& yaml, const Option& option, const std::string& label) {
    switch (option.type) {
      case Type::data:
        return write_json(yaml, value.text);
      case Type::list:
      case Type::map:
        return read_entries(value, yaml, option, label);
      case Type::toggle:
        if (yaml.kind != Yaml::Kind::map) return read_scalar(value, yaml, option, label);
        value.number = 1;
        [[fallthrough]];
      case Type::section:
        return read_section(value, yaml, option, label);
      case Type::by_type:
      case Type::by_key:
        return read_variant(value, yaml, option, label);
      default:
        return read_scalar(value, yaml, option, label);
    }
  }

  bool expect_map(const Yaml& yaml, const std::string& label) {
    if (yaml.kind == Yaml::Kind::map) return true;
    problems_.error(yaml.where, R"({} needs "key: value" lines indented below it{})", label,
                    yaml.kind == Yaml::Kind::list ? ", without dashes" : "");
    return false;
  }

  bool read_section(Value& value, const Yaml& yaml, const Option& option,
                    const std::string& label) {
    const bool is_map = yaml.kind == Yaml::Kind::empty || expect_map(yaml, label);
    const auto names = names_of(option.children);
    std::string hints;
    for (const Yaml& child : yaml.children) {
      if (!is_map || std::ranges::count(names, child.key) > 0) continue;
      const std::string hint = hint_for(child.key, option, names);
      problems_.error(child.where, R"(unknown key "{}" in {}{})", child.key, label, hint);
      if (hint.ends_with('?')) hints += hint;
    }
    for (const Option& child : option.children) {
      const std::string quoted = '"' + child.name + '"';
      if (const Yaml* given = yaml.find(child.name)) {
        const bool was_needed = needed_;
        needed_ = needed_ && std::ranges::count(options_.unneeded, child.name) == 0;
        value.children.push_back(read(*given, child, quoted));
        needed_ = was_needed;
        continue;
      }
      value.children.push_back(default_for(child, yaml.where));
      value.children.back().is_misspelt = hints.contains(quoted);
      if (is_map && child.required && !value.children.back().is_misspelt) {
        problems_.error(yaml.where, "{} needs {}: {}", label, quoted, child.help);
      }
    }
    return is_map;
  }

  std::string hint_for(const std::string& key, const Option& section,
                       const std::vector<std::string>& names) {
    if (const size_t dot = key.find('.');
        dot != std::string::npos && std::ranges::count(names, key.substr(0, dot)) > 0) {
      return fmt::format("; nest it, as in {}: {{{}: ...}}", key.substr(0, dot),
                         key.substr(dot + 1));
    }
    if (auto close = suggestion(key, names); !close.empty()) return close;
    if (const auto home = home_of(section, key, ""); !home.empty()) {
      return fmt::format(R"(; it belongs under "{}")", home);
    }
    return "; the keys here are " + join(names, ", ");
  }

  bool read_variant(Value& value, const Yaml& yaml, const Option& option,
                    const std::string& label) {
    if (!expect_map(yaml, label)) return false;
    const auto names = names_of(option.children);
    std::vector<std::string> chosen;
    std::string hint;
    if (option.type == Type::by_key) {
      for (const Yaml& child : yaml.children) {
        if (std::ranges::count(names, child.key) > 0) chosen.push_back(child.key);
        if (hint.empty()) hint = suggestion(child.key, names);
      }
    } else if (const Yaml* type = yaml.find("type")) {
      const Value read_type = read(*type, {.type = Type::choice, .words = names}, R"("type")");
      if (!read_type) return false;
      chosen.push_back(read_type.text);
    }
    if (chosen.size() == 1) {
      value.text = chosen.front();
      return read_section(value, yaml,
                          *std::ranges::find(option.children, value.text, &Option::name), label);
    }
    if (chosen.empty()) {
      problems_.error(yaml.where, "{} needs {} of {}{}", label,
                      option.type == Type::by_key ? "one" : R"(a "type": one)", join(names, ", "),
                      hint);
    } else {
      problems_.error(yaml.where, R"({} has {}; start each with its own "- ")", label,
                      join(chosen, " and "));
    }
    return false;
  }

  bool read_entries(Value& value, const Yaml& yaml, const Option& option,
                    const std::string& label) {
    const Option& entry = option.children.front();
    const bool is_list = option.type == Type::list;
    if (is_list && yaml.kind == Yaml::Kind::scalar) {
      value.children.push_back(read(yaml, entry, label));
    } else if (is_list && yaml.kind == Yaml::Kind::map) {
      problems_.error(yaml.where, R"({} is a list; start each entry with "- ")", label);
      return false;
    } else if (!is_list && yaml.kind != Yaml::Kind::empty && !expect_map(yaml, label)) {
      return false;
    }
    for (const Yaml& child : yaml.children) {
      const auto name = is_list ? std::to_string(value.children.size() + 1) : '"' + child.key + '"';
      value.children.push_back(read(child, entry, entry.name + " " + name));
    }
    if (!value.children.empty() || !option.required) return true;
    problems_.error(yaml.where, "{} needs at least one {}", label, entry.name);
    return false;
  }

  bool read_scalar(Value& value, const Yaml& yaml, const Option& option, const std::string& label) {
    const bool is_lua = option.type == Type::expression || option.type == Type::script;
    if (yaml.kind != Yaml::Kind::scalar) {
      const bool is_empty = yaml.kind == Yaml::Kind::empty;
      problems_.error(
          yaml.where, "{} {}", label,
          !is_empty ? "takes a single value; put quotes around one that starts with { or ["
          : is_lua  ? "is empty; write Lua, in quotes if it starts with #, or json.null for null"
                    : "has no value; give it one, or remove the key");
      return false;
    }
    if (option.type == Type::text_template) return read_template(value, yaml, label);
    if (!expand(yaml.scalar, is_lua, yaml.where, value.text)) return false;
    if (option.secret) secrets_.remember(value.text);
    if (trim(value.text).empty() && (option.required || is_lua || option.type == Type::path)) {
      problems_.error(yaml.where, "{} is empty; give it a value", label);
      return false;
    }
    if (option.type == Type::path && value.text.starts_with("~/")) {
      problems_.error(yaml.where, "only a shell knows ~; write ${{HOME}}");
      return false;
    }
    if (const auto local = option.type == Type::path ? check_not_url(value.text) : Result<>{};
        !local) {
      problems_.error(yaml.where, "{}", local.error());
      return false;
    }
    if (option.type == Type::path) {
      value.text = (yaml.where.folder() / value.text).lexically_normal();
    }
    const auto number = read_number(option, value.text);
    if (!number) problems_.error(yaml.where, "{} must be {}", label, number.error());
    value.number = number.value_or(0);
    return number.has_value();
  }

  // Cut first, so that a variable's text cannot become an expression.
  bool read_template(Value& value, const Yaml& yaml, const std::string& label) {
    const auto pieces = split_template(yaml.scalar);
    if (!pieces) {
      problems_.error(yaml.where, "in {}, {}", label, pieces.error());
      return false;
    }
    bool usable = true;
    for (const std::string_view text : *pieces) {
      const bool is_lua = value.children.size() % 2 == 1;
      Value piece{.key = std::string{is_lua ? expression_piece : literal_piece},
                  .where = yaml.where};
      piece.state = expand(text, is_lua, yaml.where, piece.text) ? State::usable : State::unusable;
      // A pipeline that is only tried may go without its variables.
      if (!piece && !is_lua) piece.text = text;
      usable = usable && piece;
      value.children.push_back(std::move(piece));
    }
    return usable;
  }

  bool write_json(const Yaml& yaml, std::string& out) {
    if (yaml.kind == Yaml::Kind::empty) {
      out += "null";
      return true;
    }
    if (yaml.kind == Yaml::Kind::scalar) return write_json_scalar(yaml, out);
    const bool is_map = yaml.kind == Yaml::Kind::map;
    bool usable = true;
    out += is_map ? '{' : '[';
    for (const Yaml& child : yaml.children) {
      if (&child != yaml.children.data()) out += ',';
      if (is_map) append_json_string(out, child.key);
      if (is_map) out += ':';
      usable = write_json(child, out) && usable;
    }
    out += is_map ? '}' : ']';
    return usable;
  }

  // A variable's text stays a string, so that a password of digits is not changed.
  bool write_json_scalar(const Yaml& yaml, std::string& out) {
    const std::string word = to_lower(yaml.scalar);
    if (!yaml.quoted && (word == "true" || word == "false" || is_json_number(word))) {
      out += word;
      return true;
    }
    std::string text;
    const bool usable = expand(yaml.scalar, false, yaml.where, text);
    if (sounds_secret(yaml.key) && text != yaml.scalar) secrets_.remember(text);
    append_json_string(out, text);
    return usable;
  }

  bool expand(std::string_view text, bool is_lua, const Where& where, std::string& out) {
    auto expanded =
        is_lua ? refuse_variables(text) : options_.variables.expand(text, where.folder(), secrets_);
    if (expanded) {
      out = std::move(*expanded);
    } else if (!expanded.error().is_unset || (needed_ && !options_.offline)) {
      problems_.error(where, "{}", expanded.error().message);
    } else if (needed_) {
      problems_.warning(where, expanded.error().message);
    }
    return expanded.has_value();
  }

  const ReadOptions& options_;
  const Secrets& secrets_;
  Problems& problems_;
  bool needed_ = true;
};

}  // namespace

Value read(const Yaml& yaml, const Option& schema, const ReadOptions& options,
           const Secrets& secrets, Problems& problems) {
  return Reader{options, secrets, problems}.read(yaml, schema, schema.name);
}

}  // namespace penstock::config
