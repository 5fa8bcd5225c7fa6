#pragma once

#include <string>
#include <string_view>

namespace penstock {

// Both give raw bytes. `algorithm` is OpenSSL's name for it, such as sha256, and must exist.
[[nodiscard]] std::string digest(const char* algorithm, std::string_view data);
[[nodiscard]] std::string hmac(const char* algorithm, std::string_view key, std::string_view data);

[[nodiscard]] std::string hex(std::string_view bytes);

// So many unpredictable bytes, in hexadecimal.
[[nodiscard]] std::string random_hex(size_t bytes);

}  // namespace penstock
