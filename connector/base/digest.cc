#include "base/digest.h"

#include <openssl/evp.h>
#include <openssl/rand.h>

#include <map>
#include <stdexcept>

#include "base/handle.h"
#include "base/text.h"

namespace penstock {
namespace {

unsigned char* bytes_of(std::string& text) { return reinterpret_cast<unsigned char*>(text.data()); }

}  // namespace

std::string digest(const char* algorithm, std::string_view data) {
  // Finding an algorithm by its name takes longer than hashing a short text.
  thread_local std::map<std::string, Handle<EVP_MD, EVP_MD_free>, std::less<>> fetched;
  auto known = fetched.find(std::string_view{algorithm});
  if (known == fetched.end())
    known = fetched.emplace(algorithm, EVP_MD_fetch(nullptr, algorithm, nullptr)).first;
  thread_local const Handle<EVP_MD_CTX, EVP_MD_CTX_free> context{EVP_MD_CTX_new()};
  std::string result(EVP_MAX_MD_SIZE, 0);
  unsigned size = 0;
  if (!known->second || EVP_DigestInit_ex(context.get(), known->second.get(), nullptr) == 0 ||
      EVP_DigestUpdate(context.get(), data.begin(), data.size()) == 0 ||
      EVP_DigestFinal_ex(context.get(), bytes_of(result), &size) == 0)
    throw std::runtime_error{std::string{"OpenSSL refuses "} + algorithm};
  result.resize(size);
  return result;
}

std::string hmac(const char* algorithm, std::string_view key, std::string_view data) {
  std::string result(EVP_MAX_MD_SIZE, 0);
  size_t size = 0;
  if (EVP_Q_mac(nullptr, "HMAC", nullptr, algorithm, nullptr, key.empty() ? "" : key.begin(),
                key.size(), reinterpret_cast<const unsigned char*>(data.begin()), data.size(),
                bytes_of(result), result.size(), &size) == nullptr) {
    throw std::runtime_error{std::string{"OpenSSL refuses "} + algorithm};
  }
  return result.erase(size);
}

std::string hex(std::string_view bytes) {
  std::string text;
  append_hex(text, bytes);
  return text;
}

std::string random_hex(size_t bytes) {
  std::string random(bytes, '\0');
  if (RAND_bytes(bytes_of(random), static_cast<int>(bytes)) != 1)
    throw std::runtime_error{"OpenSSL has no random bytes"};
  return hex(random);
}

}  // namespace penstock
