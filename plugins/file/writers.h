#pragma once

#include <memory>
#include <string>

#include "file/layout.h"
#include "file/lines.h"
#include "sink/sink.h"
#include "staging/disk.h"

namespace penstock::file {

// Each write syncs before it returns. The writer reopens the path when the file is renamed or
// deleted, cuts off a half-written last line, and can share the file with other processes that do
// the same.
[[nodiscard]] std::unique_ptr<Writer> make_appender(const FilePath& path, LineFormat format,
                                                    Logger log);

[[nodiscard]] std::unique_ptr<Writer> make_stdout_writer();

}  // namespace penstock::file
