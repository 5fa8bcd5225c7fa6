#pragma once

#include <string>

#include "support/scratch.h"

namespace penstock {

// Installs Penstock into `folder`, and there builds `name`.so from C source, against the installed
// header.
void build_plugin(const Scratch& folder, const std::string& name, const std::string& source);

// The source of the example plugin.
std::string journal_source();

}  // namespace penstock
