#pragma once

#include <memory>

#include "file/bucket_state.h"
#include "file/shared_files.h"
#include "staging/spool.h"

namespace penstock::file {

// Write-once objects, which appear only once the partition's state names them. Bytes that do not
// fill a part wait in `spool`. Requires a layout with a bucket.
[[nodiscard]] std::unique_ptr<FolderPublisher> make_bucket_publisher(const Layout& layout,
                                                                     std::shared_ptr<Spool> spool);

// For a claim or a reset, after `BucketState::recover`. Returns the state that it has written, or
// nothing if another has written one meanwhile. Throws `aws::StoreError`.
[[nodiscard]] std::optional<State> move_checkpoint(BucketState& prefix,
                                                   const std::optional<State>& before,
                                                   const Checkpoint& to);

}  // namespace penstock::file
