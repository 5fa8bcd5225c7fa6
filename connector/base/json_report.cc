#include "base/json_report.h"

#include <cmath>

#include "base/json_text.h"

namespace penstock {
namespace {

Json normalized(const Json& value) {
  if (value.is_string()) return escape_invalid_utf8(value.get_ref<const std::string&>());
  if (value.is_number_float()) return std::round(value.get<double>() * 1000) / 1000;
  if (!value.is_structured()) return value;
  Json copy(value.type());
  for (auto at = value.begin(); at != value.end(); ++at) {
    if (value.is_array()) {
      copy.push_back(normalized(*at));
    } else {
      copy[escape_invalid_utf8(at.key())] = normalized(*at);
    }
  }
  return copy;
}

}  // namespace

std::string to_json_text(const Json& report) { return normalized(report).dump(); }

}  // namespace penstock
