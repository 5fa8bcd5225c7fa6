#include "http_client/tokens.h"

#include <algorithm>

#include "base/text.h"
#include "record/document.h"

namespace penstock::http {
namespace {

using namespace std::chrono_literals;

std::string encoded(std::string_view text) {
  std::string out;
  append_percent_encoded(out, text);
  return out;
}

std::string form_of(const ClientCredentials& credentials) {
  std::string form = "grant_type=client_credentials";
  const auto add = [&](const char* name, const std::string& value) {
    if (!value.empty()) form += fmt::format("&{}={}", name, encoded(value));
  };
  add("scope", credentials.scope);
  add("audience", credentials.audience);
  if (credentials.in_body) {
    add("client_id", credentials.client_id);
    add("client_secret", credentials.client_secret);
  }
  return form;
}

}  // namespace

std::string basic_authorization(std::string_view user, std::string_view password) {
  return header_line("Authorization", "Basic " + base64(fmt::format("{}:{}", user, password)));
}

Result<> Tokens::fetch(Deadline deadline) {
  std::vector<std::string> headers{"Accept: application/json"};
  if (!credentials_.in_body)
    headers.push_back(
        basic_authorization(encoded(credentials_.client_id), encoded(credentials_.client_secret)));
  const std::string form = form_of(credentials_);
  const TimePoint asked_at = Clock::now();
  const auto reply =
      Client{tls_}.send({"POST", credentials_.token_url, headers, form, 64 * KiB}, deadline);
  if (!reply) return fail("{}", reply.error().message);
  if (reply->status >= 300)
    return fail(R"(HTTP {} (check "oauth2"): {})", reply->status,
                printable(excerpt(reply->body_start, log_.secrets()), KiB));

  Document document;
  const NodeId answer = document.parse(reply->body_start).value_or(no_node);
  const std::string_view token = document.field_text(answer, "access_token");
  if (token.empty() || !std::ranges::all_of(token, [](char c) { return c >= ' ' && c <= '~'; }))
    return fail(R"(the answer has no usable "access_token"; check oauth2.token_url)");
  const std::string_view seconds = document.field_text(answer, "expires_in");
  const Duration life = std::chrono::seconds{std::clamp<int64_t>(
      parse_integer(seconds.substr(0, seconds.find('.'))).value_or(3600), 1, 86'400)};
  token_ = token;
  expires_at_ = asked_at + life;
  renew_at_ = expires_at_ - std::min<Duration>(life / 4, 5min);
  return {};
}

Result<Tokens::Token> Tokens::get(Deadline deadline) {
  // The lock needs no timeout: its holder releases it by its own deadline, which is no later than
  // this call's.
  const std::scoped_lock lock{mutex_};
  const TimePoint now = Clock::now();
  if (!token_.empty() && now < renew_at_) return Token{token_};
  const bool is_early = !token_.empty() && now < expires_at_;
  const auto fetched = fetch(is_early ? now + (deadline - now) / 4 : deadline);
  if (fetched) return Token{token_, true};
  if (!is_early) return fail("cannot get a token: {}", fetched.error());
  log_.warn("cannot renew a token, so the old one is used while it lasts: {}", fetched.error());
  renew_at_ = std::min(Clock::now() + 10s, expires_at_);
  return Token{token_};
}

void Tokens::discard(const std::string& token) {
  const std::scoped_lock lock{mutex_};
  if (token_ == token) token_.clear();
}

}  // namespace penstock::http
