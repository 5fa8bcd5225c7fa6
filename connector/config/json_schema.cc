#include "config/json_schema.h"

#include "base/json_report.h"

namespace penstock::config {
namespace {

Json schema_of(const Option& option);

Json matching(const char* pattern) { return {{"type", "string"}, {"pattern", pattern}}; }

// Also accepts the option's words, and a `${VARIABLE}`, which can replace any scalar.
Json one_of(std::vector<Json> forms, const Option& option) {
  if (!option.words.empty()) forms.push_back({{"enum", option.words}});
  forms.push_back(matching(R"(\$\{)"));
  return {{"anyOf", forms}};
}

Json whole_number(const Option& option) {
  Json number{{"type", "integer"}, {"minimum", option.min}};
  if (option.max != Option{}.max) number["maximum"] = option.max;
  return number;
}

Json section(const Option& option) {
  Json properties = Json::object();
  std::vector<std::string> required;
  for (const Option& child : option.children) {
    Json property = schema_of(child);
    const std::string fallback = child.fallback.empty() ? child.computed_default : child.fallback;
    if (!child.help.empty())
      property["description"] = child.help + (fallback.empty() ? "" : " Default: " + fallback);
    properties[child.name] = std::move(property);
    if (child.required) required.push_back(child.name);
  }
  Json schema{{"type", required.empty() ? Json::array({"object", "null"}) : Json("object")},
              {"properties", std::move(properties)},
              {"additionalProperties", false}};
  if (!required.empty()) schema["required"] = required;
  return schema;
}

// Uses `if` and `then`, so that a validator names the wrong key instead of every form that failed.
Json variant(const Option& option) {
  const bool by_type = option.type == Type::by_type;
  std::vector<std::string> names;
  Json conditions = Json::array();
  Json cases = Json::array();
  for (const Option& form : option.children) {
    names.push_back(form.name);
    Json condition{{"required", Json::array({by_type ? "type" : form.name})}};
    if (by_type) condition["properties"]["type"]["const"] = form.name;
    conditions.push_back(condition);
    cases.push_back({{"if", condition}, {"then", section(form)}});
  }
  Json schema{{"type", "object"}, {"allOf", std::move(cases)}};
  if (by_type) {
    schema["required"] = Json::array({"type"});
    schema["properties"]["type"] = one_of({}, {.words = names});
  } else {
    schema["anyOf"] = std::move(conditions);
  }
  return schema;
}

Json list_or_map(const Option& option) {
  const Option& entry = option.children.front();
  const bool is_list = option.type == Type::list;
  std::vector<std::string> types{is_list ? "array" : "object"};
  if (is_list && entry.children.empty()) {
    // A single scalar counts as a list of one.
    types.insert(types.end(), {"string", "number"});
  } else if (!option.required) {
    types.emplace_back("null");
  }
  Json schema{{"type", types}};
  if (option.required) schema[is_list ? "minItems" : "minProperties"] = 1;
  schema[is_list ? "items" : "additionalProperties"] = schema_of(entry);
  return schema;
}

Json schema_of(const Option& option) {
  const Json boolean{{"type", "boolean"}};
  const Json zero{{"enum", Json::array({0, "0"})}};
  switch (option.type) {
    case Type::boolean:
      return one_of(std::vector<Json>(1, boolean), option);
    case Type::integer:
      return one_of({whole_number(option), matching("^[0-9]+$")}, option);
    case Type::duration:
      return one_of({zero, matching("^([0-9.]+ ?(ms|s|m|h|d) ?)+$")}, option);
    case Type::size:
      return one_of({zero, matching("^([0-9.]+ ?([KMG]iB?|[kKMG]?B) ?)+$")}, option);
    case Type::choice:
      return one_of({}, option);
    case Type::data:
      return Json::object();
    case Type::toggle:
      return one_of({boolean, section(option)}, option);
    case Type::section:
      return section(option);
    case Type::by_type:
    case Type::by_key:
      return variant(option);
    case Type::list:
    case Type::map:
      return list_or_map(option);
    default:
      return {{"type", Json::array({"string", "number", "boolean"})}};
  }
}

// The conditions of variants stay, since they only choose the keys to check.
void require_nothing(Json& schema) {
  if (schema.is_object() && schema.contains("required") && schema["required"].is_array())
    schema.erase("required");
  for (const auto& [key, child] : schema.items()) {
    if (child.is_structured() && key != "if") require_nothing(child);
  }
}

// An included file may have any of the required keys, also those of the sections below.
Json allow_includes(const Json& whole) {
  Json partial = whole;
  require_nothing(partial);
  const Json includes{{"required", Json::array({"include"})}};
  Json is_whole{{"not", includes}};
  is_whole["properties"]["source"]["not"] = includes;
  is_whole["properties"]["sinks"]["additionalProperties"]["not"] = includes;
  return {{"if", is_whole}, {"then", whole}, {"else", partial}};
}

}  // namespace

std::string json_schema(const Option& schema, const std::string& title) {
  Json json = schema_of(schema);
  if (json["properties"].contains("include")) json = allow_includes(json);
  json["$schema"] = "http://json-schema.org/draft-07/schema#";
  json["title"] = title;
  return to_json_text(json);
}

}  // namespace penstock::config
