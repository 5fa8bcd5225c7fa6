#include "base/decimal.h"

#include <openssl/bn.h>

#include "base/handle.h"

namespace penstock {
namespace {

void free_digits(char* digits) { OPENSSL_free(digits); }

// The digits of a big-endian number with no sign, plus `more`.
std::string digits_of_sum(std::string_view bytes, unsigned more) {
  // Nearly every decimal is this small, and OpenSSL would allocate several times for it.
  if (bytes.size() < sizeof(uint64_t)) {
    uint64_t number = 0;
    for (const char byte : bytes) number = number << 8 | static_cast<uint8_t>(byte);
    return std::to_string(number + more);
  }
  const Handle<BIGNUM, BN_free> number{
      BN_bin2bn(reinterpret_cast<const unsigned char*>(bytes.data()),
                static_cast<int>(bytes.size()), nullptr)};
  BN_add_word(number.get(), more);
  return Handle<char, free_digits>{BN_bn2dec(number.get())}.get();
}

}  // namespace

Result<std::string> spell_decimal(std::string_view twos_complement, int64_t scale) {
  // Spelling takes time by the square of the length.
  constexpr size_t most_bytes = 1024;
  constexpr int64_t farthest_scale = 2500;
  if (twos_complement.size() > most_bytes)
    return fail("a decimal has {} bytes, more than the limit of {}", twos_complement.size(),
                most_bytes);
  if (scale > farthest_scale || scale < -farthest_scale)
    return fail("a decimal has the scale {}, beyond the limit of {}", scale, farthest_scale);

  std::string bytes{twos_complement};
  const bool is_negative = !bytes.empty() && (bytes.front() & 0x80) != 0;
  if (is_negative) {
    for (char& byte : bytes) byte = static_cast<char>(~byte);
  }
  std::string digits = digits_of_sum(bytes, is_negative ? 1 : 0);
  if (scale > 0) {
    const auto places = static_cast<size_t>(scale);
    if (digits.size() <= places) digits.insert(0, places + 1 - digits.size(), '0');
    digits.insert(digits.size() - places, 1, '.');
  } else if (digits != "0") {
    digits.append(static_cast<size_t>(-scale), '0');
  }
  return is_negative ? '-' + digits : digits;
}

std::string to_twos_complement(const std::string& integer) {
  BIGNUM* parsed = nullptr;
  BN_dec2bn(&parsed, integer.c_str());
  const Handle<BIGNUM, BN_free> number{parsed};
  const bool is_negative = BN_is_negative(parsed) != 0;
  if (is_negative) BN_add_word(parsed, 1);
  std::string bytes(static_cast<size_t>(BN_num_bits(parsed)) / 8 + 1, '\0');
  BN_bn2binpad(parsed, reinterpret_cast<unsigned char*>(bytes.data()),
               static_cast<int>(bytes.size()));
  if (is_negative) {
    for (char& byte : bytes) byte = static_cast<char>(~byte);
  }
  return bytes;
}

}  // namespace penstock
