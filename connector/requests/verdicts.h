#pragma once

#include <map>
#include <optional>

#include "config/problems.h"
#include "config/setting.h"
#include "http_client/http_client.h"
#include "sink/failure.h"

namespace penstock::http {

// The `status` section. Each field is a list of status codes.
struct StatusSettings {
  void declare(config::Binder& bind);

  config::Value ok;
  config::Value rejected;
  config::Value transient;
  config::Value unavailable;
};

// What status codes mean, with the operator's changes.
class Verdicts {
 public:
  // Failures quote the reply, without the secrets.
  explicit Verdicts(Secrets secrets) : secrets_(std::move(secrets)) {}
  Verdicts(const StatusSettings& status, Secrets secrets, config::Problems& problems);

  // With a fixed URL, "not found" is an outage. Otherwise it rejects the record, which chose the
  // URL.
  [[nodiscard]] SinkResult<> judge(const Exchange& exchange, bool is_url_fixed) const;
  [[nodiscard]] SinkResult<> judge(int status, std::string_view text, bool is_url_fixed) const;

 private:
  Secrets secrets_;
  // The status codes that the `status` section lists. An empty verdict means success.
  std::map<int, std::optional<Verdict>> moved_;
};

}  // namespace penstock::http
