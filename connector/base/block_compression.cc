#include "base/block_compression.h"

#define ZLIB_CONST
#include <snappy.h>
#include <zlib.h>

#include "base/decompressor.h"
#include "base/units.h"

namespace penstock {
namespace {

constexpr size_t block_piece = 256 * KiB;

}  // namespace

std::string deflated(std::string_view data) {
  constexpr size_t gzip_header = 10;
  constexpr size_t gzip_trailer = 8;
  std::string member;
  append_compressed(member, data, Compression::gzip);
  return member.substr(gzip_header, member.size() - gzip_header - gzip_trailer);
}

std::optional<std::string> from_deflate(std::string_view block, size_t limit) {
  z_stream stream{.next_in = reinterpret_cast<const Bytef*>(block.data()),
                  .avail_in = static_cast<uInt>(block.size())};
  int status = inflateInit2(&stream, -MAX_WBITS);
  std::string data;
  while (status == Z_OK && data.size() <= limit) {
    data.resize(stream.total_out + block_piece);
    stream.next_out = reinterpret_cast<Bytef*>(&data[stream.total_out]);
    stream.avail_out = block_piece;
    status = inflate(&stream, Z_NO_FLUSH);
    data.resize(stream.total_out);
  }
  inflateEnd(&stream);
  if (status != Z_STREAM_END || data.size() > limit) return std::nullopt;
  return data;
}

std::optional<std::string> from_snappy(std::string_view block, size_t limit) {
  size_t size = 0;
  std::string data;
  if (!snappy::GetUncompressedLength(block.data(), block.size(), &size) || size > limit ||
      !snappy::Uncompress(block.data(), block.size(), &data))
    return std::nullopt;
  return data;
}

std::optional<std::string> from_zstd(std::string_view block, size_t limit) {
  Decompressor decompressor{Compression::zstd};
  std::string data;
  for (size_t before = 0; data.size() <= limit; before = data.size()) {
    if (!decompressor.decompress(block, block_piece, data)) return std::nullopt;
    if (block.empty() && data.size() - before < block_piece) break;
  }
  if (!decompressor.is_whole() || data.size() > limit) return std::nullopt;
  return data;
}

}  // namespace penstock
