#pragma once

#include <set>

#include "config/option.h"
#include "config/variables.h"
#include "config/yaml.h"

// `include` pulls the keys of other files into the top of a pipeline file, its source or a sink.
// Each value keeps its place, so messages name the file that has it.
namespace penstock {

[[nodiscard]] config::Option include_option();

struct IncludedFiles {
  // Each as identity_of() gives it, whether or not it could be read.
  std::set<std::filesystem::path> files;
  // Otherwise `problems` says why, and the pipeline lacks keys.
  bool are_complete = true;
};

// Replaces each `include` in a pipeline file. Maps are merged key by key. Otherwise a file's own
// value wins over those that it includes, and a later file's over an earlier one's.
IncludedFiles resolve_includes(config::Yaml& pipeline, const config::Variables& variables,
                               const Secrets& secrets, config::Problems& problems);

// Equal for two spellings of one path, even if the file does not exist.
[[nodiscard]] std::filesystem::path identity_of(const std::filesystem::path& file);

}  // namespace penstock
