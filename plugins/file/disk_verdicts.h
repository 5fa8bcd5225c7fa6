#pragma once

#include "file/disk.h"
#include "file/layout.h"
#include "sink/failure.h"

// What the writers of write-once files make of the disk's troubles.
namespace penstock::file {

// Turns a `DiskError` into the step's failure.
template <class Step>
auto guarded(const Step& step) -> decltype(step()) {
  try {
    return step();
  } catch (const DiskError& error) {
    Failure failure = Failure::down("file_error", error.what());
    if (error.is_fatal) failure.verdict = Verdict::fatal;
    return std::unexpected(failure);
  }
}

// Call it before anything is staged: once the state names a file, its rename has to work, or the
// partition is stuck.
[[nodiscard]] SinkResult<> check_folders(const Layout& layout, Disk& disk, Batch batch);

}  // namespace penstock::file
