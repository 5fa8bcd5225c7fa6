#pragma once

#include <memory>
#include <string>
#include <string_view>

namespace penstock {

// Whether a variable, header or property with this name is likely to hold a secret.
[[nodiscard]] bool sounds_secret(std::string_view name);

// A pipeline's secrets, so that text from libraries, scripts and remote services can be cleaned
// before anyone reads it. Copies share them. Thread-safe.
class Secrets {
 public:
  Secrets();

  // Values under four bytes are not kept: hiding them would garble every message.
  void remember(std::string_view secret) const;
  // Keeps the password of a URL, or of a `name=value` connection string.
  void remember_credentials_in(std::string_view url) const;

  [[nodiscard]] std::string redact(std::string text) const;
  // Redacted, as one printable line of up to 4 KiB.
  [[nodiscard]] std::string shown(std::string text) const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace penstock
