#include "base/digest.h"

#include <openssl/evp.h>
#include <openssl/rand.h>

#include <array>
#include <map>
#include <stdexcept>

#include "base/handle.h"
#include "base/text.h"

namespace penstock {
namespace {

unsigned char* bytes_of(std::string& text) { return reinterpret_cast<unsigned char*>(text.data()); }

using MacContext = Handle<EVP_MAC_CTX, EVP_MAC_CTX_free>;

// Null if OpenSSL refuses the algorithm.
MacContext hmac_context(std::string algorithm) {
  const Handle<EVP_MAC, EVP_MAC_free> mac{EVP_MAC_fetch(nullptr, "HMAC", nullptr)};
  MacContext context{mac ? EVP_MAC_CTX_new(mac.get()) : nullptr};
  const std::array settings{OSSL_PARAM_construct_utf8_string("digest", algorithm.data(), 0),
                            OSSL_PARAM_construct_end()};
  if (context && EVP_MAC_CTX_set_params(context.get(), settings.data()) == 0) context.reset();
  return context;
}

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
  // As in digest(), the algorithm is found once.
  thread_local std::map<std::string, MacContext, std::less<>> contexts;
  auto known = contexts.find(std::string_view{algorithm});
  if (known == contexts.end()) known = contexts.emplace(algorithm, hmac_context(algorithm)).first;
  EVP_MAC_CTX* context = known->second.get();
  std::string result(EVP_MAX_MD_SIZE, 0);
  size_t size = 0;
  // With a null key, OpenSSL would use the one before.
  if (context == nullptr ||
      EVP_MAC_init(context, reinterpret_cast<const unsigned char*>(key.empty() ? "" : key.begin()),
                   key.size(), nullptr) == 0 ||
      EVP_MAC_update(context, reinterpret_cast<const unsigned char*>(data.begin()), data.size()) ==
          0 ||
      EVP_MAC_final(context, bytes_of(result), &size, result.size()) == 0)
    throw std::runtime_error{std::string{"OpenSSL refuses "} + algorithm};
  result.resize(size);
  return result;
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
