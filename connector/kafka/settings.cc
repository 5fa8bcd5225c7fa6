#include "kafka/settings.h"

#include <algorithm>

#include "base/text.h"

namespace penstock::kafka {

Result<> check_topic_name(const config::Value& topic) {
  constexpr size_t longest = 249;
  const auto is_legal = [](char c) { return is_name_char(c) || c == '.' || c == '-'; };
  const std::string& name = topic.text;
  if (!name.empty() && name.size() <= longest && std::ranges::all_of(name, is_legal)) return {};
  return fail(R"("{}" cannot be a topic, whose name is up to {} letters, digits and . _ -{})", name,
              longest,
              name.contains(',')   ? "; write several as a list, [a, b]"
              : name.contains('*') ? "; start a pattern with ^"
                                   : "");
}

}  // namespace penstock::kafka
