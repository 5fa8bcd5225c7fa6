#pragma once

#include <optional>
#include <string>

#include "base/decompressor.h"
#include "restore/archive.h"

namespace penstock {

// The lines of one archived file. Blank lines, CRLF and a byte order mark are passed over.
class ArchiveLines {
 public:
  // Both must outlive this.
  ArchiveLines(Archive& archive, const ArchiveFile& file)
      : archive_(archive), file_(file), decompressor_(file.compression) {}

  // Empty at the end, and valid until the next call. It reads `block_size` bytes at a time.
  [[nodiscard]] Result<std::optional<std::string_view>> next(size_t block_size);

  // The file and the number of the latest line.
  [[nodiscard]] std::string where() const {
    return fmt::format("{}:{}", archive_.describe(file_.name), number_);
  }
  // Since the last call.
  [[nodiscard]] uint64_t take_bytes_read() {
    return position_ - std::exchange(reported_, position_);
  }

 private:
  // False at the end of the file.
  Result<bool> fill(size_t block_size);

  Archive& archive_;
  const ArchiveFile& file_;
  Decompressor decompressor_;
  uint64_t position_ = 0;
  uint64_t reported_ = 0;
  std::string block_;
  // The end of `block_` that is not decompressed yet.
  std::string_view unread_;
  std::string text_;
  size_t line_start_ = 0;
  uint64_t number_ = 0;
};

}  // namespace penstock
