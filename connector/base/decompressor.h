#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "base/compression.h"
#include "base/result.h"

namespace penstock {

// Reads what `append_compressed` has written, a piece at a time. Not for snappy.
class Decompressor {
 public:
  explicit Decompressor(Compression compression);
  ~Decompressor();

  // Appends up to `most` bytes to `out`, and removes what it has used from `input`. It has given
  // all that it can once `input` is empty and it appends less than `most`.
  [[nodiscard]] Result<> decompress(std::string_view& input, size_t most, std::string& out);

  // The input so far ends where a gzip member or a zstd frame does.
  [[nodiscard]] bool is_whole() const { return is_whole_; }

 private:
  struct Streams;

  Compression compression_;
  std::unique_ptr<Streams> streams_;
  bool is_whole_ = true;
};

}  // namespace penstock
