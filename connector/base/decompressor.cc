#include "base/decompressor.h"

#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

#include <new>

#include "base/handle.h"

namespace penstock {

struct Decompressor::Streams {
  z_stream gzip{};
  Handle<ZSTD_DCtx, ZSTD_freeDCtx> zstd;
};

Decompressor::Decompressor(Compression compression)
    : compression_(compression), streams_(std::make_unique<Streams>()) {
  constexpr int window_with_gzip_header = 15 + 16;
  if (compression == Compression::zstd) streams_->zstd.reset(ZSTD_createDCtx());
  if (compression == Compression::gzip
          ? inflateInit2(&streams_->gzip, window_with_gzip_header) != Z_OK
          : compression == Compression::zstd && !streams_->zstd)
    throw std::bad_alloc{};
}

Decompressor::~Decompressor() {
  if (compression_ == Compression::gzip) inflateEnd(&streams_->gzip);
}

Result<> Decompressor::decompress(std::string_view& input, size_t most, std::string& out) {
  if (compression_ == Compression::none) {
    out += input.substr(0, most);
    input.remove_prefix(std::min(most, input.size()));
    return {};
  }
  if (input.empty() && is_whole_) return {};
  const size_t start = out.size();
  out.resize(start + most);
  if (compression_ == Compression::zstd) {
    ZSTD_inBuffer from{input.begin(), input.size(), 0};
    ZSTD_outBuffer to{&out[start], most, 0};
    const size_t status = ZSTD_decompressStream(streams_->zstd.get(), &to, &from);
    input.remove_prefix(from.pos);
    out.resize(start + to.pos);
    is_whole_ = status == 0;
    return ZSTD_isError(status) == 0 ? Result<>{} : fail("{}", ZSTD_getErrorName(status));
  }
  z_stream& stream = streams_->gzip;
  stream.next_in = reinterpret_cast<const Bytef*>(input.begin());
  stream.avail_in = static_cast<uInt>(input.size());
  stream.next_out = reinterpret_cast<Bytef*>(&out[start]);
  stream.avail_out = static_cast<uInt>(most);
  const int status = inflate(&stream, Z_NO_FLUSH);
  input.remove_prefix(input.size() - stream.avail_in);
  out.resize(start + most - stream.avail_out);
  is_whole_ = status == Z_STREAM_END;
  if (is_whole_) inflateReset(&stream);
  return is_whole_ || status == Z_OK || status == Z_BUF_ERROR ? Result<>{}
                                                              : fail("{}", zError(status));
}

}  // namespace penstock
