#pragma once

#include "file/disk.h"
#include "file/layout.h"
#include "sink/sink.h"

namespace penstock::file {

// For a sink with `dir`. `disk` must outlive all that it makes.
[[nodiscard]] SinkAdmin folder_admin(const Layout& layout, Disk& disk);
// For one with `path`.
[[nodiscard]] SinkAdmin appender_admin(const Path& path);

}  // namespace penstock::file
