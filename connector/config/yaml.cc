#include "config/yaml.h"

#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <set>

#include "base/text.h"
#include "base/units.h"
#include "config/odd_spaces.h"

namespace penstock::config {
namespace {

// Aliases can make a small file endless or enormous.
constexpr int deepest = 64;
constexpr size_t largest_expansion = 16 * MiB;

class Converter {
 public:
  Converter(const std::string& text, const std::string& file, Problems& problems)
      : lines_(split(without_bom(text), '\n')), file_(file), problems_(problems) {}

  Yaml convert(const YAML::Node& node, const Where& where, int depth) {
    Yaml yaml{.where = where, .is_flow = node.Style() == YAML::EmitterStyle::Flow};
    expansion_ += sizeof(Yaml) + node.Scalar().size();
    if (depth > deepest || expansion_ > largest_expansion) {
      throw YAML::Exception{node.Mark(), "it is nested too deeply, or its aliases expand too far"};
    }
    if (node.IsScalar()) {
      convert_scalar(node, yaml);
    } else if (node.IsSequence()) {
      yaml.kind = Yaml::Kind::list;
      for (const auto& item : node) {
        yaml.children.push_back(convert(item, item.IsNull() ? where : at(item.Mark()), depth + 1));
      }
    } else if (node.IsMap()) {
      convert_map(node, yaml, depth);
    }
    return yaml;
  }

  [[nodiscard]] Where at(const YAML::Mark& mark) const {
    return {file_, mark.line + 1, mark.column + 1};
  }

  [[nodiscard]] std::string_view syntax_hint(const YAML::Exception& error) const {
    const auto text = line(error.mark);
    if (text.contains('\t') || error.msg.contains("tab")) return "indent with spaces, not tabs";
    if (error.msg.contains("flow")) {
      return "inside {...} or [...], put quotes around a value with any of , ? [ ] { } in it";
    }
    if (error.msg.contains("escape")) return "write backslashes inside 'single quotes'";
    return "check the indentation, and put quotes around a value that holds \": \" or starts "
           "with punctuation";
  }

 private:
  [[nodiscard]] std::string_view line(const YAML::Mark& mark) const {
    const auto index = static_cast<size_t>(mark.line);
    return index < lines_.size() ? lines_[index] : "";
  }

  void convert_scalar(const YAML::Node& node, Yaml& yaml) {
    yaml.kind = Yaml::Kind::scalar;
    yaml.scalar = node.Scalar();
    yaml.quoted = node.Tag() != "?";
    const auto text = line(node.Mark());
    const auto column = static_cast<size_t>(node.Mark().column);
    const bool is_block = column < text.size() && (text[column] == '|' || text[column] == '>');
    yaml.first_line = node.Mark().line + (is_block ? 2 : 1);
    // A lone ! is a tag too, and would turn `! value.test` into its opposite.
    if (node.Tag().starts_with('!') && column < text.size() && text[column] == '!') {
      problems_.error(
          yaml.where,
          "YAML reads a leading ! as a tag; put quotes around the value, or in Lua write not");
    }
    if (!is_utf8(yaml.scalar)) {
      problems_.error(yaml.where, "this value is not UTF-8; save the file as UTF-8");
    }
  }

  void convert_map(const YAML::Node& node, Yaml& yaml, int depth) {
    yaml.kind = Yaml::Kind::map;
    std::set<std::string> names;
    std::vector<Yaml> merged;
    for (const auto& entry : node) {
      const Where where = at(entry.first.Mark());
      if (!entry.first.IsScalar()) {
        problems_.error(where, "expected a name; put quotes around a value that starts with {{{{");
        continue;
      }
      Yaml child = convert(entry.second, where, depth + 1);
      child.key = entry.first.Scalar();
      if (child.key == "<<" && child.kind == Yaml::Kind::list) {
        std::ranges::move(child.children, std::back_inserter(merged));
      } else if (child.key == "<<") {
        merged.push_back(std::move(child));
      } else if (names.insert(child.key).second) {
        yaml.children.push_back(std::move(child));
      } else {
        problems_.error(where, R"(repeated key "{}"; it is also on line {}, so remove one)",
                        child.key, yaml.find(child.key)->where.line);
      }
    }
    for (Yaml& source : merged) {
      if (source.kind != Yaml::Kind::map) {
        problems_.error(source.where, "<< merges maps only, as in <<: *defaults");
        continue;
      }
      for (Yaml& child : source.children) {
        if (names.insert(child.key).second) yaml.children.push_back(std::move(child));
      }
    }
  }

  std::vector<std::string_view> lines_;
  const std::string& file_;
  Problems& problems_;
  size_t expansion_ = 0;
};

}  // namespace

const Yaml* Yaml::find(std::string_view name) const {
  const auto found = std::ranges::find(children, name, &Yaml::key);
  return found == children.end() ? nullptr : &*found;
}

std::optional<Yaml> parse_yaml(const std::string& text, const std::string& file,
                               Problems& problems) {
  note_odd_spaces(text, file, problems);
  Converter converter{text, file, problems};
  try {
    std::vector<YAML::Node> documents;
    std::ranges::copy_if(YAML::LoadAll(text), std::back_inserter(documents),
                         [](const YAML::Node& document) { return !document.IsNull(); });
    if (documents.size() == 1) return converter.convert(documents.front(), {file, 1, 1}, 0);
    if (documents.empty() && text.contains('\r') && !text.contains('\n')) {
      problems.error({file}, "its lines end in CR alone; save it with LF or CRLF");
    } else if (documents.empty()) {
      problems.error({file}, R"(the file is empty; a pipeline needs "source" and "sinks")");
    } else {
      problems.error(converter.at(documents[1].Mark()),
                     "a second YAML document starts here; give each pipeline its own file");
    }
  } catch (const YAML::ParserException& error) {
    problems.error(converter.at(error.mark), "not valid YAML: {}; {}",
                   error.msg == "bad file" ? "nested too deeply" : error.msg,
                   converter.syntax_hint(error));
  } catch (const YAML::Exception& error) {
    problems.error(converter.at(error.mark), "cannot use this file: {}", error.msg);
  }
  return std::nullopt;
}

}  // namespace penstock::config
