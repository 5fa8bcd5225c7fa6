#pragma once

#include <optional>
#include <string>
#include <string_view>

// Whole blocks, as Avro's container files have them.
namespace penstock {

// Deflate with no header or checksum.
[[nodiscard]] std::string deflated(std::string_view data);

// Each gives nothing if the block is damaged, or holds more than `limit` bytes.
[[nodiscard]] std::optional<std::string> from_deflate(std::string_view block, size_t limit);
[[nodiscard]] std::optional<std::string> from_snappy(std::string_view block, size_t limit);
[[nodiscard]] std::optional<std::string> from_zstd(std::string_view block, size_t limit);

}  // namespace penstock
