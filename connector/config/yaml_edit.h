#pragma once

#include "config/yaml.h"

// Finds where things stand in the text of a YAML file, so that one value can be replaced and all
// else kept. The text must have no byte order mark. Parse the result again to be sure of it: an
// anchor or an unusual layout can mislead these.
namespace penstock::config {

[[nodiscard]] size_t position_of(std::string_view text, const Where& where);

// Just after the value of `entry`, which is a key of a map. `is_in_flow` is that map's style.
[[nodiscard]] size_t end_of_entry(std::string_view text, const Yaml& entry, bool is_in_flow);

}  // namespace penstock::config
