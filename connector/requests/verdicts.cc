#include "requests/verdicts.h"

#include <array>
#include "config/value.h"

namespace penstock::http {
namespace {

struct List {
  config::Value StatusSettings::* field;
  const char* name;
  const char* help;
  std::optional<Verdict> verdict;
};

constexpr auto lists = std::to_array<List>(
    {{&StatusSettings::ok, "ok", "Status codes that count as delivered.", std::nullopt},
     {&StatusSettings::rejected, "rejected", "Status codes that dead-letter the record at once.",
      Verdict::rejected},
     {&StatusSettings::transient, "transient",
      "Status codes that are retried, up to `retry.attempts` attempts.", Verdict::transient},
     {&StatusSettings::unavailable, "unavailable", "Status codes that mean an outage.",
      Verdict::unavailable}});

std::optional<Verdict> usual_verdict(int status, bool is_url_fixed) {
  if (status < 300) return std::nullopt;
  switch (status) {
    // These are about the URL, which the record may have chosen.
    case 404:
    case 410:
    case 414:
    case 451:
      return is_url_fixed ? Verdict::unavailable : Verdict::rejected;
    // A locked resource, a failed dependency or an error in the application. The cause may be the
    // record or the service.
    case 423:
    case 424:
    case 500:
      return Verdict::transient;
    // Credentials and quotas.
    case 401:
    case 402:
    case 403:
    case 407:
    case 429:
    // The method, the media types and the protocol, which are the same for every record.
    case 405:
    case 406:
    case 411:
    case 415:
    case 417:
    case 426:
    case 428:
    // The connection.
    case 408:
    case 421:
    case 425:
      return Verdict::unavailable;
    default:
      return status / 100 == 4 ? Verdict::rejected : Verdict::unavailable;
  }
}

std::string_view remedy_for(int status, Verdict verdict) {
  if (status / 100 == 3) return R"( (redirects are not followed; set "url" to the final address))";
  if (status == 401 || status == 403) return " (check the credentials)";
  if (verdict != Verdict::unavailable) return "";
  if (status == 404 || status == 405 || status == 410) return R"( (check "url" and "method"))";
  if (status == 406 || status == 415) return R"( (check "format" and "headers"))";
  return "";
}

Failure failure_of(const TransportError& error) {
  if (error.kind == TransportError::Kind::no_connection)
    return Failure::down("http_connection", error.message);
  if (error.kind == TransportError::Kind::no_token)
    return Failure::down("http_token", error.message);
  // Not blameless: a record may make the server hang or crash. That shows only when other records
  // get through.
  const bool is_timeout = error.kind == TransportError::Kind::timeout;
  return {Verdict::unavailable, is_timeout ? "http_timeout" : "http_connection", error.message};
}

}  // namespace

void StatusSettings::declare(config::Binder& bind) {
  for (const List& list : lists) {
    bind(this->*list.field,
         {.name = list.name,
          .type = config::Type::list,
          .help = list.help,
          .children = {{.name = "status", .type = config::Type::integer, .min = 200, .max = 599}}});
  }
}

Verdicts::Verdicts(const StatusSettings& status, Secrets secrets, config::Problems& problems)
    : secrets_(std::move(secrets)) {
  for (const List& list : lists) {
    for (const config::Value& code : (status.*list.field).children) {
      if (code && !moved_.emplace(static_cast<int>(code.number), list.verdict).second)
        problems.error(code.where, R"(status {} is listed twice under "status"; keep one)",
                       code.number);
    }
  }
}

SinkResult<> Verdicts::judge(int status, std::string_view text, bool is_url_fixed) const {
  const auto moved = moved_.find(status);
  const auto verdict = moved != moved_.end() ? moved->second : usual_verdict(status, is_url_fixed);
  if (!verdict) return {};
  const bool is_overload = status == 429 && verdict == Verdict::unavailable;
  const std::string said = excerpt(text, secrets_);
  return std::unexpected(
      Failure{.verdict = *verdict,
              .type = fmt::format("http_{}", status),
              .message = fmt::format("HTTP {}{}{}{}", status, remedy_for(status, *verdict),
                                     said.empty() ? "" : ": ", said),
              .blameless = is_overload,
              .is_overload = is_overload});
}

SinkResult<> Verdicts::judge(const Exchange& exchange, bool is_url_fixed) const {
  if (!exchange) return std::unexpected(failure_of(exchange.error()));
  auto judged = judge(exchange->status, exchange->body_start, is_url_fixed);
  // A failure with a wait is retried. So Retry-After is ignored for a code in `status.rejected`,
  // which must dead-letter the record at once.
  if (!judged &&
      (judged.error().verdict != Verdict::rejected || !moved_.contains(exchange->status)))
    judged.error().wait = exchange->retry_after;
  return judged;
}

}  // namespace penstock::http
