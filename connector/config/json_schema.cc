#include "config/json_schema.h"

#include "base/json_text.h"

namespace penstock::config {
namespace {

JsonObject schema_of(const Option& option);

std::string matching(std::string_view pattern) {
  return JsonObject{}.text("type", "string").text("pattern", pattern).str();
}

// A variable can stand for any scalar.
JsonObject one_of(std::vector<std::string> forms, const Option& option) {
  if (!option.words.empty()) forms.push_back(JsonObject{}.texts("enum", option.words).str());
  forms.push_back(matching(R"(\$\{)"));
  return JsonObject{}.list("anyOf", forms);
}

std::string whole_number(const Option& option) {
  JsonObject number = JsonObject{}.text("type", "integer").number("minimum", option.min);
  if (option.max != Option{}.max) number.number("maximum", option.max);
  return number.str();
}

JsonObject section(const Option& option) {
  JsonObject properties;
  std::vector<std::string> required;
  for (const Option& child : option.children) {
    JsonObject property = schema_of(child);
    const std::string fallback = child.fallback.empty() ? child.computed_default : child.fallback;
    if (!child.help.empty())
      property.text("description", child.help + (fallback.empty() ? "" : " Default: " + fallback));
    properties.json(child.name, property.str());
    if (child.required) required.push_back(child.name);
  }
  JsonObject schema = JsonObject{}
                          .json("type", required.empty() ? R"(["object","null"])" : R"("object")")
                          .json("properties", properties.str())
                          .flag("additionalProperties", false);
  if (!required.empty()) schema.texts("required", required);
  return schema;
}

// With `if`, a validator names the wrong key, and does not list all the forms that failed.
JsonObject variant(const Option& option) {
  const bool by_type = option.type == Type::by_type;
  std::vector<std::string> names;
  std::vector<std::string> conditions;
  std::vector<std::string> cases;
  for (const Option& form : option.children) {
    names.push_back(form.name);
    JsonObject condition = JsonObject{}.texts("required", {by_type ? "type" : form.name});
    if (by_type)
      condition.json("properties", fmt::format(R"({{"type":{{"const":"{}"}}}})", form.name));
    conditions.push_back(condition.str());
    cases.push_back(
        JsonObject{}.json("if", condition.str()).json("then", section(form).str()).str());
  }
  JsonObject schema = JsonObject{}.text("type", "object").list("allOf", cases);
  if (!by_type) return schema.list("anyOf", conditions);
  return schema.texts("required", {"type"})
      .json("properties", JsonObject{}.json("type", one_of({}, {.words = names}).str()).str());
}

JsonObject schema_of(const Option& option) {
  const std::string boolean = R"({"type":"boolean"})";
  const std::string zero = R"({"enum":[0,"0"]})";
  switch (option.type) {
    case Type::boolean:
      return one_of({boolean}, option);
    case Type::integer:
      return one_of({whole_number(option), matching("^[0-9]+$")}, option);
    case Type::duration:
      return one_of({zero, matching("^([0-9.]+ ?(ms|s|m|h|d) ?)+$")}, option);
    case Type::size:
      return one_of({zero, matching("^([0-9.]+ ?([KMG]iB?|[kKMG]?B) ?)+$")}, option);
    case Type::choice:
      return one_of({}, option);
    case Type::data:
      return {};
    case Type::toggle:
      return one_of({boolean, section(option).str()}, option);
    case Type::section:
      return section(option);
    case Type::by_type:
    case Type::by_key:
      return variant(option);
    case Type::list:
    case Type::map: {
      const Option& entry = option.children.front();
      const bool is_list = option.type == Type::list;
      const bool takes_lone = is_list && entry.children.empty();
      JsonObject schema;
      schema.texts("type", takes_lone ? std::vector<std::string>{"array", "string", "number"}
                           : option.required
                               ? std::vector<std::string>{is_list ? "array" : "object"}
                               : std::vector<std::string>{is_list ? "array" : "object", "null"});
      if (option.required) schema.number(is_list ? "minItems" : "minProperties", 1);
      return schema.json(is_list ? "items" : "additionalProperties", schema_of(entry).str());
    }
    default:
      return JsonObject{}.texts("type", {"string", "number", "boolean"});
  }
}

}  // namespace

std::string json_schema(const Option& schema, const std::string& title) {
  return schema_of(schema)
      .text("$schema", "http://json-schema.org/draft-07/schema#")
      .text("title", title)
      .str();
}

}  // namespace penstock::config
