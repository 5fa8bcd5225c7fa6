#include "requests/verdicts.h"

#include <array>
#include "config/value.h"

namespace penstock::http {
namespace {

struct List {
  const char* name;
  const char* help;
  std::optional<Verdict> verdict;
};

constexpr auto lists = std::to_array<List>(
    {{"ok", "Status codes that count as delivered.", std::nullopt},
     {"rejected", "Those that dead-letter the record at once.", Verdict::rejected},
     {"transient", "Those that are tried `attempts` times.", Verdict::transient},
     {"unavailable", "Those that mean an outage.", Verdict::unavailable}});

std::optional<Verdict> usual_verdict(int status, bool is_url_fixed) {
  if (status < 300) return std::nullopt;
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
  if (status / 100 == 3) return R"( (redirects are not followed; set "url" to the final address))";
  if (status == 401 || status == 403) return " (check the credentials)";
  if ((status == 404 || status == 405) && verdict == Verdict::unavailable)
    return R"( (check "url" and "method"))";
  return "";
}

Failure failure_of(const TransportError& error) {
  if (error.kind == TransportError::Kind::no_connection)
    return Failure::down("http_connection", error.message);
  if (error.kind == TransportError::Kind::no_token)
    return Failure::down("http_token", error.message);
  if (error.kind == TransportError::Kind::timeout)
    return {Verdict::transient, "http_timeout", error.message};
  return {Verdict::unavailable, "http_connection", error.message};
}

}  // namespace

config::Option Verdicts::option() {
  config::Option status{.name = "status", .type = config::Type::section};
  for (const List& list : lists) {
    status.children.push_back(
        {.name = list.name,
         .type = config::Type::list,
         .help = list.help,
         .children = {{.name = "status", .type = config::Type::integer, .min = 200, .max = 599}}});
  }
  return status;
}

Verdicts::Verdicts(const config::Value& status, config::Problems& problems) {
  for (const List& list : lists) {
    for (const config::Value& code : status[list.name].children) {
      if (code && !moved_.emplace(static_cast<int>(code.number), list.verdict).second)
        problems.error(code.where, R"(status {} stands twice under "status"; keep one)",
                       code.number);
    }
  }
}

SinkResult<> Verdicts::judge(int status, std::string_view text, bool is_url_fixed) const {
  const auto moved = moved_.find(status);
  const auto verdict = moved != moved_.end() ? moved->second : usual_verdict(status, is_url_fixed);
  if (!verdict) return {};
  const std::string said = excerpt(text);
  return std::unexpected(
      Failure{.verdict = *verdict,
              .type = fmt::format("http_{}", status),
              .message = fmt::format("HTTP {}{}{}{}", status, remedy_for(status, *verdict),
                                     said.empty() ? "" : ": ", said),
              .blameless = status == 429 && verdict == Verdict::unavailable});
}

SinkResult<> Verdicts::judge(const Exchange& exchange, bool is_url_fixed) const {
  if (!exchange) return std::unexpected(failure_of(exchange.error()));
  auto judged = judge(exchange->status, exchange->body_start, is_url_fixed);
  // A wait would shield the record from the rejection that the operator has asked for.
  if (!judged &&
      (judged.error().verdict != Verdict::rejected || !moved_.contains(exchange->status)))
    judged.error().wait = exchange->retry_after;
  return judged;
}

}  // namespace penstock::http
