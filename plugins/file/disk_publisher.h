#pragma once

#include "file/shared_files.h"
#include "file/state_folder.h"
#include "staging/disk.h"

namespace penstock::file {

// Write-once files that appear under their names only when they are whole and synced. `disk` must
// outlive the result.
[[nodiscard]] std::unique_ptr<FolderPublisher> make_disk_publisher(const Layout& layout,
                                                                   Disk& disk);

// Writes the state of an exactly-once sink for a claim or a reset. Requires the folder's lock, and
// that `before` comes from `StateFolder::recover`. Throws `DiskError`.
GapsOrigin move_checkpoint(const StateFolder& folder, const std::optional<State>& before,
                           const Checkpoint& to);

}  // namespace penstock::file
