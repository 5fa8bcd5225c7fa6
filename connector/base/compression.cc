#include "base/compression.h"

#define ZLIB_CONST
#include <snappy.h>
#include <zlib.h>
#include <zstd.h>

#include <new>

#include "base/handle.h"

namespace penstock {
namespace {

void append_gzip(std::string& out, std::string_view data) {
  constexpr int level = 3;
  constexpr int window_with_gzip_header = 15 + 16;
  z_stream stream{};
  if (deflateInit2(&stream, level, Z_DEFLATED, window_with_gzip_header, 8, Z_DEFAULT_STRATEGY) !=
      Z_OK)
    throw std::bad_alloc{};
  const size_t start = out.size();
  out.resize(start + deflateBound(&stream, data.size()));
  stream.next_in = reinterpret_cast<const Bytef*>(data.begin());
  stream.avail_in = static_cast<uInt>(data.size());
  stream.next_out = reinterpret_cast<Bytef*>(&out[start]);
  stream.avail_out = static_cast<uInt>(out.size() - start);
  deflate(&stream, Z_FINISH);
  out.resize(start + stream.total_out);
  deflateEnd(&stream);
}

void append_zstd(std::string& out, std::string_view data, Effort effort) {
  const Handle<ZSTD_CCtx, ZSTD_freeCCtx> context{ZSTD_createCCtx()};
  if (!context) throw std::bad_alloc{};
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_checksumFlag, 1);
  if (effort == Effort::least) ZSTD_CCtx_setParameter(context.get(), ZSTD_c_compressionLevel, 1);
  const size_t start = out.size();
  out.resize(start + ZSTD_compressBound(data.size()));
  const size_t size =
      ZSTD_compress2(context.get(), &out[start], out.size() - start, data.begin(), data.size());
  if (ZSTD_isError(size) != 0) throw std::bad_alloc{};
  out.resize(start + size);
}

void append_snappy(std::string& out, std::string_view data) {
  const size_t start = out.size();
  out.resize(start + snappy::MaxCompressedLength(data.size()));
  size_t size = 0;
  snappy::RawCompress(data.begin(), data.size(), &out[start], &size);
  out.resize(start + size);
}

}  // namespace

void append_compressed(std::string& out, std::string_view data, Compression compression,
                       Effort effort) {
  if (compression == Compression::gzip) return append_gzip(out, data);
  if (compression == Compression::zstd) return append_zstd(out, data, effort);
  if (compression == Compression::snappy) return append_snappy(out, data);
  out += data;
}

}  // namespace penstock
