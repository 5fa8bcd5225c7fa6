#pragma once

#include "base/findings.h"
#include "file/disk.h"

namespace penstock::file {

// Tries whether this user may write there. `place` is a folder, or with `is_file` a file. It need
// not exist yet.
void inspect_place(const Path& place, bool is_file, Findings& findings);

}  // namespace penstock::file
