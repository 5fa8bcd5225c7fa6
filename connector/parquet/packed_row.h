#pragma once

#include <cstring>
#include <optional>
#include <span>

#include "parquet/column_buffer.h"

// A row that is taken apart and converted for one schema, so that it can wait for its row group
// without being parsed again. It is a sequence of entries: a leaf, the levels, and any value in the
// plain encoding. It never leaves the process.
namespace penstock::parquet {

struct PackedHeader {
  uint16_t leaf = 0;
  Levels levels;
};
static_assert(most_leaves <= UINT16_MAX);

// Appends entries to `bytes`.
struct RowPacker {
  void add_null(size_t leaf, Levels levels) {
    bytes.append_value(PackedHeader{static_cast<uint16_t>(leaf), levels});
  }
  void add(size_t leaf, Levels levels, std::string_view value) {
    add_null(leaf, levels);
    if (leaves[leaf].width == 0) bytes.append_value(static_cast<uint32_t>(value.size()));
    bytes.append(value);
  }

  std::span<const Leaf> leaves;
  ByteBuffer& bytes;
};

// Calls `visit` with each entry's leaf, levels and optional value.
template <class Visit>
void unpack(std::string_view row, std::span<const Leaf> leaves, const Visit& visit) {
  for (const char* at = row.begin(); at != row.end();) {
    PackedHeader header;
    std::memcpy(&header, at, sizeof header);
    at += sizeof header;
    const Leaf& leaf = leaves[header.leaf];
    if (header.levels.definition < leaf.highest.definition) {
      visit(header.leaf, header.levels, std::optional<std::string_view>{});
      continue;
    }
    auto size = static_cast<uint32_t>(leaf.width);
    if (size == 0) {
      std::memcpy(&size, at, sizeof size);
      at += sizeof size;
    }
    visit(header.leaf, header.levels, std::optional{std::string_view{at, size}});
    at += size;
  }
}

}  // namespace penstock::parquet
