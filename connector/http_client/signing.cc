#include "http_client/signing.h"

#include "base/digest.h"
#include "base/text.h"
#include "http_client/access.h"

namespace penstock::http {
namespace {

using config::Type;
using config::Value;

Result<> check_prefix(const Value& prefix) {
  if (!fits_in_header(prefix.text))
    return fail(R"("prefix" has a line break or control character; remove it)");
  return {};
}

}  // namespace

void SignSettings::declare(config::Binder& bind) {
  bind(secret, {.name = "secret",
                .help = "The key for an HMAC signature of each request.",
                .required = true,
                .secret = true});
  bind(scheme,
       {.name = "scheme",
        .type = Type::choice,
        .help =
            "`body` signs the body exactly as it is sent, as the next keys describe. "
            "`standard_webhooks` follows that specification, and takes no other key than `secret`.",
        .fallback = "body",
        .words = {"body", "standard_webhooks"}});
  bind(algorithm, {.name = "algorithm",
                   .type = Type::choice,
                   .help = "The signature's hash algorithm.",
                   .fallback = "sha256",
                   .words = {"sha256", "sha512", "sha1"}});
  bind(header, {.name = "header",
                .help = "The header that carries the signature.",
                .fallback = "X-Signature",
                .check = [](const Value& name) { return check_header_name(name.text); }});
  bind(prefix, {.name = "prefix",
                .help = "Text to put before the signature.",
                .computed_default = "the algorithm and `=`",
                .check = check_prefix});
  bind(encoding, {.name = "encoding",
                  .type = Type::choice,
                  .help = "The signature's encoding.",
                  .fallback = "hex",
                  .words = {"hex", "base64"}});
}

Signer::Signer(SignSettings settings, config::Problems& problems)
    : settings_(std::move(settings)), key_(*settings_.secret) {
  if (*settings_.scheme == SignSettings::Scheme::body) return;
  for (const Value* fixed : std::initializer_list<const Value*>{
           &settings_.algorithm, &settings_.header, &settings_.prefix, &settings_.encoding})
    config::forbid(problems, *fixed, true, "does not go with scheme: standard_webhooks; remove it");
  constexpr std::string_view secret_prefix = "whsec_";
  key_ = from_base64(trim(key_).substr(key_.starts_with(secret_prefix) ? secret_prefix.size() : 0))
             .value_or("");
  config::forbid(problems, settings_.secret, settings_.secret && key_.empty(),
                 "must be base64 for scheme: standard_webhooks, with or without whsec_ in front");
}

void Signer::sign(const Request& request, UnixMillis now, std::vector<std::string>& headers) const {
  if (*settings_.scheme == SignSettings::Scheme::body) {
    const std::string code = hmac(settings_.algorithm.text.c_str(), key_, request.body);
    const bool in_base64 = *settings_.encoding == SignSettings::Encoding::base64;
    const std::string prefix =
        settings_.prefix.given ? *settings_.prefix : *settings_.algorithm + "=";
    headers.push_back(
        header_line(*settings_.header, prefix + (in_base64 ? base64(code) : hex(code))));
    return;
  }
  // The specification forbids a dot in the id, and a topic's name may have one.
  constexpr size_t id_size = 16;
  const std::string id =
      "msg_" + (request.id.empty() ? random_hex(id_size)
                                   : hex(digest("sha256", request.id).substr(0, id_size)));
  const std::string seconds =
      fmt::to_string(std::chrono::floor<std::chrono::seconds>(now).time_since_epoch().count());
  const std::string code = hmac("sha256", key_, fmt::format("{}.{}.{}", id, seconds, request.body));
  headers.push_back(header_line("webhook-id", id));
  headers.push_back(header_line("webhook-timestamp", seconds));
  headers.push_back(header_line("webhook-signature", "v1," + base64(code)));
}

}  // namespace penstock::http
