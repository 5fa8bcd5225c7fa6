#pragma once

#include <cstdint>
#include <span>
#include <string>

namespace penstock::parquet {

// Parquet's mix of run lengths and bit packing, with no length in front. Each value must fit in
// `width` bits.
void append_run_length_encoded(std::string& out, std::span<const uint32_t> values, unsigned width);

// The lowest bit comes first, and zeros fill the last group of eight values.
void append_bit_packed(std::string& out, std::span<const uint32_t> values, unsigned width);

}  // namespace penstock::parquet
