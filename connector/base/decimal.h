#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/result.h"

namespace penstock {

// A decimal as Java writes it, a big-endian integer over 10 to the `scale`, as a JSON number with
// all its digits. Refuses more than 1,024 bytes, and a scale beyond 2,500 either way.
[[nodiscard]] Result<std::string> spell_decimal(std::string_view twos_complement, int64_t scale);

// The reverse, for an integer: digits with perhaps a minus in front. Gives as few bytes as hold it.
[[nodiscard]] std::string to_twos_complement(const std::string& integer);

}  // namespace penstock
