#include "http/verdicts.h"

#include "base/text.h"

namespace penstock::http {
namespace {

Verdict verdict_of(int status, bool is_url_fixed) {
  switch (status) {
    case 404:
    case 405:
      return is_url_fixed ? Verdict::unavailable : Verdict::rejected;
    case 408:
    case 425:
      return Verdict::transient;
    case 401:
    case 403:
    case 407:
    case 429:
    case 502:
    case 503:
    case 504:
    case 507:
    case 511:
      return Verdict::unavailable;
    default:
      if (status < 400) return Verdict::unavailable;
      return status < 500 ? Verdict::rejected : Verdict::transient;
  }
}

std::string_view remedy_for(int status, Verdict verdict) {
  if (status < 400) return R"( (redirects are not followed; set "url" to the final address))";
  if (status == 401 || status == 403) return R"( (check the credentials in "headers"))";
  if (status <= 405 && verdict == Verdict::unavailable) return R"( (check "url" and "method"))";
  return "";
}

Failure failure_of(const TransportError& error) {
  if (error.kind == TransportError::Kind::no_connection)
    return Failure::down("http_connection", error.message);
  if (error.kind == TransportError::Kind::timeout)
    return {Verdict::transient, "http_timeout", error.message};
  return {Verdict::unavailable, "http_connection", error.message};
}

}  // namespace

WriteResult judge(const std::expected<Reply, TransportError>& answer, bool is_url_fixed) {
  if (!answer) return std::unexpected(failure_of(answer.error()));
  const int status = answer->status;
  if (status < 300) return Written{};
  const Verdict verdict = verdict_of(status, is_url_fixed);
  const auto body = trim(answer->body_start);
  return std::unexpected(
      Failure{.verdict = verdict,
              .type = fmt::format("http_{}", status),
              .message = fmt::format("HTTP {}{}{}{}", status, remedy_for(status, verdict),
                                     body.empty() ? "" : ": ", body),
              .wait = answer->retry_after,
              .blameless = status == 429});
}

}  // namespace penstock::http
