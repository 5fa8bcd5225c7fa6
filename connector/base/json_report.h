#pragma once

#include <optional>
#include <string>

#include <nlohmann/json.hpp>

// Builds the JSON that Penstock itself writes: reports, schemas and replay history events.
// The library is slow to compile, so keep this header out of headers that other folders include.
namespace penstock {

// Fields keep the order in which they were added. Not for record data: see `join_json_object`.
using Json = nlohmann::ordered_json;

template <class Value>
[[nodiscard]] Json or_null(const std::optional<Value>& value) {
  return value ? Json(*value) : Json(nullptr);
}

// `report` on one line. Fractions are rounded to three decimals, and bytes that are not UTF-8
// become `\xNN`. Use this and not `dump()`, which throws on such bytes.
[[nodiscard]] std::string to_json_text(const Json& report);

}  // namespace penstock
