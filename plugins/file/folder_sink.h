#pragma once

#include "file/layout.h"
#include "sink/sink.h"

namespace penstock::file {

// The sink with `dir`, which writes write-once files.
[[nodiscard]] std::unique_ptr<Sink> make_folder_sink(Layout layout, std::vector<Slot> slots,
                                                     Duration roll_age);

}  // namespace penstock::file
