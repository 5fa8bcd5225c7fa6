#pragma once

#include <string>
#include <vector>

#include "config/option.h"
#include "config/variables.h"
#include "config/yaml.h"

namespace penstock::config {

struct ReadOptions {
  Variables variables;
  // An unset variable is an error, unless this is set: then it is a warning.
  bool offline = false;
  // Keys under which an unset variable goes unmentioned, since they will not be used.
  std::vector<std::string> unneeded;
};

// Checks `yaml` against `schema` and fills in the defaults. It goes on past faults, which it
// reports and marks unusable, so that later checks can report theirs in the same go. The secrets
// that it finds are added to `secrets`.
[[nodiscard]] Value read(const Yaml& yaml, const Option& schema, const ReadOptions& options,
                         const Secrets& secrets, Problems& problems);

}  // namespace penstock::config
