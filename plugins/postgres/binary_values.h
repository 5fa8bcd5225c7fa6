#pragma once

#include <bit>
#include <string>
#include <string_view>

#include "postgres/catalogue.h"

// Values in the binary format of their columns. The server reads it in half the time of text.
namespace penstock::postgres {

// Appends the binary form of a value's text. It takes only plain spellings that the server would
// read as the very same value. For any other it returns false, and the value must be sent as text.
using BinaryEncoder = bool (*)(std::string_view text, std::string& out);

// Null if the column's type has no binary encoder.
[[nodiscard]] BinaryEncoder binary_encoder_for(const Column& column);

template <std::integral Integer>
void append_big_endian(std::string& out, Integer value) {
  if constexpr (std::endian::native == std::endian::little) value = std::byteswap(value);
  out.append(reinterpret_cast<const char*>(&value), sizeof value);
}

}  // namespace penstock::postgres
