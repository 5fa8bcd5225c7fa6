#include <fmt/ranges.h>

#include <set>

#include "base/json_text.h"
#include "decode/avro_types.h"

namespace penstock::avro {
namespace {

std::string canonical_form(const Types& types, size_t position, std::set<std::string>& defined) {
  const Type& type = types.table[position];
  std::string form = json_string(name_of(type.form));
  if (type.form <= Form::string) return form;
  if (!type.name.empty() && !defined.insert(type.name).second) return json_string(type.name);
  std::vector<std::string> parts;
  for (size_t i = 0; i < std::max(type.children.size(), type.names.size()); ++i) {
    std::string part = type.form == Form::enumeration
                           ? json_string(type.names[i])
                           : canonical_form(types, type.children[i], defined);
    parts.push_back(type.form == Form::record ? fmt::format(R"({{"name":{},"type":{}}})",
                                                            json_string(type.names[i]), part)
                                              : std::move(part));
  }
  std::string list = fmt::format("[{}]", fmt::join(parts, ","));
  if (type.form == Form::choice) return list;
  if (type.form == Form::array || type.form == Form::map)
    return fmt::format(R"({{"type":{},"{}":{}}})", form,
                       type.form == Form::map ? "values" : "items", parts.front());
  return fmt::format(R"({{"name":{},"type":{},"{}":{}}})", json_string(type.name), form,
                     type.form == Form::fixed    ? "size"
                     : type.form == Form::record ? "fields"
                                                 : "symbols",
                     type.form == Form::fixed ? fmt::to_string(type.size) : list);
}

}  // namespace

uint64_t fingerprint_of(const Types& types) {
  constexpr uint64_t polynomial = 0xC15D213AA4D7A795;
  std::set<std::string> defined;
  uint64_t fingerprint = polynomial;
  for (const char byte : canonical_form(types, types.root, defined)) {
    fingerprint ^= static_cast<uint8_t>(byte);
    for (int bit = 0; bit < 8; ++bit)
      fingerprint = (fingerprint >> 1) ^ (polynomial & -(fingerprint & 1));
  }
  return fingerprint;
}

}  // namespace penstock::avro
