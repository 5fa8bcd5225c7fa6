#pragma once

#include <bit>
#include <string>
#include <string_view>

#include "postgres/catalogue.h"

// Values in the binary form of their columns, which takes the server half the time of their text.
namespace penstock::postgres {

// Appends a value from its text. It takes only plain spellings that the server would read as the
// very same value, and returns false for the rest, which are for the server to judge as text.
using BinaryEncoder = bool (*)(std::string_view text, std::string& out);

// Null if the column's type has no binary encoder.
[[nodiscard]] BinaryEncoder binary_encoder_for(const Column& column);

template <std::integral Integer>
void append_big_endian(std::string& out, Integer value) {
  if constexpr (std::endian::native == std::endian::little) value = std::byteswap(value);
  out.append(reinterpret_cast<const char*>(&value), sizeof value);
}

}  // namespace penstock::postgres
