#pragma once

#include <memory>

#include "file/layout.h"
#include "staging/encoder.h"
#include "staging/spool.h"

namespace penstock::file {

// JSON Lines, text, CSV or Parquet, as the layout says. Only Parquet uses the other arguments; see
// `parquet::EncoderOptions`. The format must outlive its encoders.
[[nodiscard]] std::unique_ptr<FileFormat> make_file_format(const Layout& layout,
                                                           std::shared_ptr<Spool> spool = nullptr,
                                                           size_t row_group_memory = 8 * MiB);

}  // namespace penstock::file
