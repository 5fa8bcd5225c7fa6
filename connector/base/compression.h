#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace penstock {

enum class Compression : uint8_t { none, gzip, zstd, snappy };
// Only zstd has both.
enum class Effort : uint8_t { usual, least };

// Appends `data` as one gzip member or zstd frame. Several in a row are one valid stream.
// That is not so for snappy, whose raw blocks are only for Parquet's pages.
void append_compressed(std::string& out, std::string_view data, Compression compression,
                       Effort effort = Effort::usual);

}  // namespace penstock
