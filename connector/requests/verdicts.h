#pragma once

#include <map>
#include <optional>

#include "config/option.h"
#include "config/problems.h"
#include "http_client/http_client.h"
#include "sink/failure.h"

namespace penstock::http {

// What status codes mean, with the operator's changes.
class Verdicts {
 public:
  [[nodiscard]] static config::Option option();
  Verdicts() = default;
  Verdicts(const config::Value& status, config::Problems& problems);

  // On a fixed URL, "not found" is about the sink; otherwise it may be about the record.
  [[nodiscard]] SinkResult<> judge(const Exchange& exchange, bool is_url_fixed) const;
  [[nodiscard]] SinkResult<> judge(int status, std::string_view text, bool is_url_fixed) const;

 private:
  // No verdict means a success.
  std::map<int, std::optional<Verdict>> moved_;
};

}  // namespace penstock::http
