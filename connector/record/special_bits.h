#pragma once

#include <algorithm>
#include <array>
#include <cstring>
#include <string_view>
#include <vector>

#include "base/json_specials.h"

namespace penstock::json {

// A bit for each special byte of a text. Searching each string for its end would make every string
// wait for the search of the one before, while these bits are all computed at once.
class SpecialBits {
 public:
  // `storage` only grows, and must outlive this.
  SpecialBits(std::string_view text, std::vector<uint16_t>& storage) : text_(text.begin()) {
    const size_t blocks = text.size() / block_size;
    const size_t needed = blocks + 1 + sizeof(uint64_t) / sizeof(uint16_t);
    if (storage.size() < needed) storage.resize(needed);
    uint16_t* bits = storage.data();
    for (size_t i = 0; i < blocks; ++i) bits[i] = specials_in_block(text_ + i * block_size);
    // The zeros after the text are special, so every search ends there.
    std::array<char, block_size> last{};
    std::ranges::copy(text.substr(blocks * block_size), last.begin());
    bits[blocks] = specials_in_block(last.data());
    bits_ = reinterpret_cast<const char*>(bits);
  }

  // The first special byte from `at` on, or the end of the text.
  [[nodiscard, gnu::always_inline]] const char* find(const char* at) const {
    static_assert(std::endian::native == std::endian::little);
    constexpr ptrdiff_t least_bits_in_word = 56;
    for (;; at += least_bits_in_word) {
      const auto position = static_cast<size_t>(at - text_);
      uint64_t word = 0;
      std::memcpy(&word, bits_ + position / 8, sizeof word);
      word >>= position % 8;
      if (word != 0) [[likely]]
        return at + std::countr_zero(word);
    }
  }

 private:
  const char* text_;
  const char* bits_ = nullptr;
};

}  // namespace penstock::json
