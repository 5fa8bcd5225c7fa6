#include "cli/init/guesses.h"

#include <map>
#include <set>

#include "base/text.h"
#include "decode/decoder.h"

namespace penstock::cli {

std::string guess_format(std::span<const std::shared_ptr<const Chunk>> sample) {
  std::map<std::string, size_t> votes;
  size_t values = 0;
  Document document;
  for (const auto& chunk : sample) {
    const Message& message = chunk->messages.front();
    if (!message.value) continue;
    ++values;
    document.clear();
    ++votes[decode(message, {}, {}, document) ? "json"
            : frame_of(message, Side::value)  ? "registry"
            : is_utf8(*message.value)         ? "text"
                                              : "bytes"];
  }
  for (const char* format : {"json", "registry"}) {
    if (2 * votes[format] >= values) return format;
  }
  return votes["json"] + votes["text"] == values ? "text" : "bytes";
}

std::string guess_id_field(std::span<const std::string> json_values) {
  std::vector<std::string> names;
  std::map<std::string, std::set<std::string>> seen;
  Document document;
  for (const std::string& text : json_values) {
    document.clear();
    const NodeId object = document.parse(text).value_or(no_node);
    if (!document.is(object, Kind::object)) continue;
    for (const Member& field : document.members(object)) {
      const std::string name{field.name};
      if (name != "id" && !name.ends_with("_id") && !name.ends_with("Id")) continue;
      if (!seen.contains(name)) names.push_back(name);
      seen[name].emplace(document.verbatim(field.value).value_or(""));
    }
  }
  for (const std::string& name : names) {
    if (seen[name].size() == json_values.size()) return name;
  }
  return "";
}

}  // namespace penstock::cli
