#include "parquet/run_length.h"

#include <algorithm>

#include "parquet/thrift.h"

namespace penstock::parquet {
namespace {

constexpr size_t group_size = 8;

void append_packed_run(std::string& out, std::span<const uint32_t> values, unsigned width) {
  if (values.empty()) return;
  append_varint(out, (values.size() + group_size - 1) / group_size << 1 | 1);
  append_bit_packed(out, values, width);
}

}  // namespace

void append_bit_packed(std::string& out, std::span<const uint32_t> values, unsigned width) {
  size_t at = out.size();
  out.resize(at + (values.size() + group_size - 1) / group_size * width);
  uint64_t pending = 0;
  unsigned bits = 0;
  for (const uint32_t value : values) {
    pending |= uint64_t{value} << bits;
    for (bits += width; bits >= 8; bits -= 8, pending >>= 8) out[at++] = static_cast<char>(pending);
  }
  if (bits > 0) out[at] = static_cast<char>(pending);
}

void append_run_length_encoded(std::string& out, std::span<const uint32_t> values, unsigned width) {
  // A shorter run takes less room packed than the two headers that it would add.
  const size_t shortest_run = std::max<size_t>(group_size, 32 / std::max(width, 1U));
  size_t packed_from = 0;
  for (size_t at = 0; at < values.size();) {
    size_t end = at + 1;
    while (end < values.size() && values[end] == values[at]) ++end;
    if (end - at < shortest_run) {
      // Only the last packed run may end in the middle of a group.
      at += group_size;
      continue;
    }
    append_packed_run(out, values.subspan(packed_from, at - packed_from), width);
    append_varint(out, (end - at) << 1);
    for (unsigned shift = 0; shift < width; shift += 8)
      out += static_cast<char>(values[at] >> shift);
    packed_from = at = end;
  }
  append_packed_run(out, values.subspan(packed_from), width);
}

}  // namespace penstock::parquet
