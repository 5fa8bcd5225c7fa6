#pragma once

#include <filesystem>
#include <string>

namespace penstock {

// The cores that this process may run on, or its cgroup's CPU limit rounded up, if that is less.
// `root` holds `proc` and `sys`.
[[nodiscard]] size_t usable_cores(const std::filesystem::path& root = "/");

// `SSL_CERT_FILE`, or else the distribution's bundle of authorities. Empty if there is none.
// Libraries that travel with the program know only where it was on the machine that built them.
[[nodiscard]] std::string system_ca_file();

// Empty if the variable is not set.
[[nodiscard]] std::string environment(const char* name);

[[nodiscard]] std::string host_name();

// `name@host`; under sudo, of the person who called it.
[[nodiscard]] std::string user_at_host();

}  // namespace penstock
