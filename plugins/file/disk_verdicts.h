#pragma once

#include "file/layout.h"
#include "sink/failure.h"
#include "staging/disk.h"

// Turns disk problems into the failures of a file sink.
namespace penstock::file {

// Turns a `DiskError` into the step's failure.
template <class Step>
auto guarded(const Step& step) -> decltype(step()) {
  try {
    return step();
  } catch (const DiskError& error) {
    return std::unexpected(failure_of(error));
  }
}

// Fails if a file has the name of a folder that the batch needs. Call it before anything is staged:
// once the state file lists a rename, that rename has to work, or the partition is stuck.
[[nodiscard]] SinkResult<> check_folders(const Layout& layout, Disk& disk, Batch batch);

}  // namespace penstock::file
