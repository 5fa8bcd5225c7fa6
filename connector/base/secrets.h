#pragma once

#include <string>
#include <string_view>

// The process's secrets, so that text from libraries, scripts and remote services can be cleaned
// before anyone reads it. Thread-safe.
namespace penstock::secrets {

// Values under four bytes are not kept: hiding them would garble every message.
void remember(std::string_view secret);

// Keeps the password of a URL, or of a `name=value` connection string.
void remember_credentials_in(std::string_view url);

// Whether a variable, header or property with this name is likely to hold a secret.
[[nodiscard]] bool sounds_secret(std::string_view name);

[[nodiscard]] std::string redact(std::string text);

// Redacted, as one printable line of up to 4 KiB.
[[nodiscard]] std::string shown(std::string text);

}  // namespace penstock::secrets
