#pragma once

#include "file/disk.h"
#include "file/layout.h"
#include "staging/staged_writer.h"

namespace penstock::file {

// Write-once files that appear under their names only when they are whole and synced. `disk` must
// outlive the result.
[[nodiscard]] Staging make_disk_staging(const Layout& layout, Disk& disk);

}  // namespace penstock::file
