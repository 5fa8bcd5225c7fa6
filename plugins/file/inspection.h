#pragma once

#include "base/findings.h"
#include "staging/disk.h"

namespace penstock::file {

// Checks whether this user may write to `place`, which is a folder, or with `is_file` a file. It
// need not exist yet.
void inspect_place(const FilePath& place, bool is_file, Findings& findings);

}  // namespace penstock::file
