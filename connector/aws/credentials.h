#pragma once

#include <mutex>
#include <optional>
#include <string>

#include "base/clock.h"
#include "base/log.h"
#include "base/result.h"

namespace penstock::aws {

struct Credentials {
  std::string access_key_id;
  std::string secret_access_key;
  // Empty for long-term keys.
  std::string session_token;
  std::optional<UnixMillis> expires_at;
  // Where they were found, for messages.
  std::string origin;
};

// Where to look, as the pipeline file says. With nothing set, the environment decides.
struct CredentialSource {
  // Used if they have an access key.
  Credentials given;
  std::string profile;
  // Ask the EC2 instance's metadata service, and nothing else.
  bool is_instance = false;
  // For the STS endpoint.
  std::string region;
};

// Keeps credentials for all who share it, and renews them before they expire. Thread-safe.
class CredentialCache {
 public:
  CredentialCache(CredentialSource source, Logger log)
      : source_(std::move(source)), log_(std::move(log)) {}

  [[nodiscard]] Result<Credentials> get(Deadline deadline);
  // For credentials that were refused. The next get() looks again.
  void discard(const Credentials& refused);

 private:
  const CredentialSource source_;
  const Logger log_;
  std::mutex mutex_;
  std::optional<Credentials> current_;
  UnixMillis renew_at_;
};

}  // namespace penstock::aws
