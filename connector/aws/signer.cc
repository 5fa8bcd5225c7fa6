#include "aws/signer.h"

#include <algorithm>
#include <vector>

#include "base/digest.h"
#include "base/text.h"
#include "http_client/http_client.h"

namespace penstock::aws {
namespace {

constexpr const char* signing_algorithm = "AWS4-HMAC-SHA256";

// `20260315T184242Z`.
std::string compact_time(UnixMillis time) {
  std::string text = format_time(time).substr(0, std::string_view{"YYYY-MM-DDThh:mm:ss"}.size());
  std::erase_if(text, [](char c) { return c == '-' || c == ':'; });
  return text + 'Z';
}

std::string scope_text(const Scope& scope, const std::string& time) {
  return fmt::format("{}/{}/{}/aws4_request", time.substr(0, 8), scope.region, scope.service);
}

std::string header_names(const Fields& headers) {
  std::string names;
  for (const auto& [name, value] : headers) names += (names.empty() ? "" : ";") + name;
  return names;
}

std::string signature_of(const Unsigned& request, const Scope& scope,
                         const Credentials& credentials, const std::string& time) {
  std::string headers;
  for (const auto& [name, value] : request.headers) {
    std::string plain{trim(value)};
    const auto repeats =
        std::ranges::unique(plain, [](char a, char b) { return a == ' ' && b == ' '; });
    headers += fmt::format("{}:{}\n", name, std::string_view{plain.begin(), repeats.begin()});
  }
  const std::string canonical =
      fmt::format("{}\n{}\n{}\n{}\n{}\n{}", request.method, request.path, to_query(request.query),
                  headers, header_names(request.headers), request.payload_hash);
  const std::string whole_scope = scope_text(scope, time);
  std::string key = "AWS4" + credentials.secret_access_key;
  for (const std::string_view part : split(whole_scope, '/')) key = hmac("sha256", key, part);
  return hex(hmac("sha256", key,
                  fmt::format("{}\n{}\n{}\n{}", signing_algorithm, time, whole_scope,
                              hex(digest("sha256", canonical)))));
}

}  // namespace

std::string encode_path(std::string_view path) {
  std::string encoded;
  http::append_percent_encoded(encoded, path);
  replace_all(encoded, "%2F", "/");
  return encoded;
}

std::string to_query(const Fields& query) {
  Fields encoded;
  for (const auto& [name, value] : query) {
    std::string encoded_name;
    http::append_percent_encoded(encoded_name, name);
    http::append_percent_encoded(encoded[encoded_name], value);
  }
  std::string text;
  for (const auto& [name, value] : encoded)
    text += fmt::format("{}{}={}", text.empty() ? "" : "&", name, value);
  return text;
}

Fields sign_headers(Unsigned request, const Scope& scope, const Credentials& credentials,
                    UnixMillis time) {
  const std::string stamp = request.headers["x-amz-date"] = compact_time(time);
  if (!credentials.session_token.empty())
    request.headers["x-amz-security-token"] = credentials.session_token;
  std::string authorization =
      fmt::format("{} Credential={}/{}, SignedHeaders={}, Signature={}", signing_algorithm,
                  credentials.access_key_id, scope_text(scope, stamp),
                  header_names(request.headers), signature_of(request, scope, credentials, stamp));
  request.headers["authorization"] = std::move(authorization);
  return std::move(request.headers);
}

std::string sign_query(Unsigned request, const Scope& scope, const Credentials& credentials,
                       UnixMillis time, std::chrono::seconds life) {
  const std::string stamp = compact_time(time);
  request.query.insert(
      {{"X-Amz-Algorithm", signing_algorithm},
       {"X-Amz-Credential", credentials.access_key_id + '/' + scope_text(scope, stamp)},
       {"X-Amz-Date", stamp},
       {"X-Amz-Expires", std::to_string(life.count())},
       {"X-Amz-SignedHeaders", header_names(request.headers)}});
  if (!credentials.session_token.empty())
    request.query["X-Amz-Security-Token"] = credentials.session_token;
  return to_query(request.query) +
         "&X-Amz-Signature=" + signature_of(request, scope, credentials, stamp);
}

}  // namespace penstock::aws
