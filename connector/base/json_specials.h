#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

// The bytes that a JSON string cannot hold as they are: quotes, backslashes and control characters.
namespace penstock::json {

inline constexpr ptrdiff_t block_size = 16;

[[nodiscard]] constexpr bool is_special(char c) {
  return c == '"' || c == '\\' || static_cast<unsigned char>(c) < 0x20;
}

// A bit for each byte of the block, the first byte's lowest.
[[nodiscard, gnu::always_inline]] inline uint16_t specials_in_block(const char* block) {
#ifdef __SSE2__
  const __m128i bytes = _mm_loadu_si128(reinterpret_cast<const __m128i*>(block));
  const __m128i controls = _mm_cmpeq_epi8(_mm_min_epu8(bytes, _mm_set1_epi8(0x1F)), bytes);
  return static_cast<uint16_t>(_mm_movemask_epi8(controls |
                                                 _mm_cmpeq_epi8(bytes, _mm_set1_epi8('"')) |
                                                 _mm_cmpeq_epi8(bytes, _mm_set1_epi8('\\'))));
#else
  unsigned bits = 0;
  for (ptrdiff_t i = 0; i < block_size; ++i) bits |= (is_special(block[i]) ? 1U : 0U) << i;
  return static_cast<uint16_t>(bits);
#endif
}

// The first one, or `end`.
[[nodiscard, gnu::always_inline]] inline const char* find_special(const char* at, const char* end) {
#ifdef __SSE2__
  for (; end - at >= block_size; at += block_size) {
    if (const uint16_t hits = specials_in_block(at)) return at + std::countr_zero(hits);
  }
#endif
  while (at != end && !is_special(*at)) ++at;
  return at;
}

}  // namespace penstock::json
