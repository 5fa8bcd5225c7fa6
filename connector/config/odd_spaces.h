#pragma once

#include "config/problems.h"

namespace penstock::config {

// Text that is copied from a web page or a chat has spaces that YAML takes for letters. Notes each
// line that has one where YAML expects a space, as a likely cause.
void note_odd_spaces(std::string_view text, const std::string& file, Problems& problems);

}  // namespace penstock::config
