#include "base/decimal.h"

#include <openssl/bn.h>

#include "base/handle.h"

namespace penstock {
namespace {

void free_digits(char* digits) { OPENSSL_free(digits); }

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
  const Handle<BIGNUM, BN_free> size{BN_bin2bn(reinterpret_cast<const unsigned char*>(bytes.data()),
                                               static_cast<int>(bytes.size()), nullptr)};
  if (is_negative) BN_add_word(size.get(), 1);
  std::string digits = Handle<char, free_digits>{BN_bn2dec(size.get())}.get();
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
