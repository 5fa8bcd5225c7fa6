#include "base/secrets.h"

#include <algorithm>
#include <array>
#include <mutex>
#include <vector>

#include "base/text.h"
#include "base/units.h"

namespace penstock {

struct Secrets::State {
  std::mutex mutex;
  std::vector<std::string> longest_first;
};

Secrets::Secrets() : state_(std::make_shared<State>()) {}

void Secrets::remember(std::string_view secret) const {
  const std::scoped_lock lock{state_->mutex};
  auto& longest_first = state_->longest_first;
  if (secret.size() < 4 || std::ranges::count(longest_first, secret) > 0) return;
  const auto shorter = std::ranges::find_if(
      longest_first, [&](const std::string& known) { return known.size() < secret.size(); });
  longest_first.emplace(shorter, secret);
}

void Secrets::remember_credentials_in(std::string_view url) const {
  constexpr auto none = std::string_view::npos;
  const size_t scheme = url.find("://");
  const size_t colon = scheme == none ? none : url.find(':', scheme + 3);
  const size_t at = url.rfind('@');
  if (at != none && colon < at) remember(url.substr(colon + 1, at - colon - 1));

  for (size_t equals = url.find('='); equals != none; equals = url.find('=', equals + 1)) {
    const size_t name = url.find_last_of("?& ", equals) + 1;
    if (!sounds_secret(url.substr(name, equals - name))) continue;
    const bool quoted = url.substr(equals + 1).starts_with('\'');
    const auto value = url.substr(equals + (quoted ? 2 : 1));
    remember(value.substr(0, value.find_first_of(quoted ? "'" : "& ")));
  }
}

bool sounds_secret(std::string_view name) {
  constexpr auto anywhere = std::to_array<std::string_view>(
      {"passw", "secret", "token", "authorization", "credential", "cookie", "signature"});
  constexpr auto endings = std::to_array<std::string_view>({"key", "key.pem", "pass", "pw", "pwd"});
  const std::string lower = to_lower(name);
  return std::ranges::any_of(anywhere, [&](auto word) { return lower.contains(word); }) ||
         std::ranges::any_of(endings, [&](auto word) { return lower.ends_with(word); });
}

std::string Secrets::redact(std::string text) const {
  const std::scoped_lock lock{state_->mutex};
  for (const auto& secret : state_->longest_first) replace_all(text, secret, "***");
  return text;
}

std::string Secrets::shown(std::string text) const {
  return printable(redact(std::move(text)), 4 * KiB);
}

}  // namespace penstock
