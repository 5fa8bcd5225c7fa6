#include "kafka/security.h"

#include <array>

#include "base/machine.h"
#include "base/text.h"
#include "config/combinations.h"
#include "kafka/library.h"
#include "kafka/msk_sign_in.h"

namespace penstock::kafka {
namespace {

using config::Problems;
using config::Type;
using config::Value;

std::string system_authorities() {
  const std::string file = system_ca_file();
  return file.empty() ? "probe" : file;
}

void read_tls(const config::Section<config::TlsSettings>& tls, Properties& properties,
              Problems& problems) {
  properties["ssl.ca.location"] = tls->ca_file ? *tls->ca_file : system_authorities();
  config::check_tls_files(tls, problems);
  if (tls->cert_file) properties["ssl.certificate.location"] = *tls->cert_file;
  if (tls->key_file) properties["ssl.key.location"] = *tls->key_file;
}

void read_sasl(const config::Section<SaslKeys>& sasl, bool has_own_authorities,
               Properties& properties, Problems& problems) {
  struct Key {
    const Value& value;
    const char* property;
    bool is_oauth;
    bool is_required;
  };
  const auto keys =
      std::to_array<Key>({{sasl->username, "sasl.username", false, true},
                          {sasl->password, "sasl.password", false, true},
                          {sasl->token_url, "sasl.oauthbearer.token.endpoint.url", true, true},
                          {sasl->client_id, "sasl.oauthbearer.client.id", true, true},
                          {sasl->client_secret, "sasl.oauthbearer.client.secret", true, true},
                          {sasl->scope, "sasl.oauthbearer.scope", true, false}});
  const Value& mechanism = sasl->mechanism;
  if (!mechanism) return;
  const bool is_oauth = mechanism.is("OAUTHBEARER");
  const bool is_iam = mechanism.is("AWS_MSK_IAM");
  properties["sasl.mechanisms"] = is_iam ? "OAUTHBEARER" : mechanism.text;
  config::forbid(problems, sasl->aws, !is_iam, "needs mechanism: AWS_MSK_IAM");
  if (is_iam) add_msk_properties(sasl->aws, properties, problems);
  for (const Key& key : keys) {
    const Value& value = key.value;
    if ((is_iam || key.is_oauth != is_oauth) && value.given) {
      problems.error(value.where, R"({} takes no "{}"; remove it)", mechanism.text, value.key);
    } else if (!is_iam && key.is_oauth == is_oauth && key.is_required && !value.given) {
      problems.error(sasl.where, R"({} needs "{}")", mechanism.text, value.key);
    } else if (value) {
      properties[key.property] = value.text;
    }
  }
  if (!is_oauth) return;
  properties["sasl.oauthbearer.method"] = "oidc";
  // The bundled libcurl does not know where this machine's CA certificates are.
  if (to_lower(*sasl->token_url).starts_with("https:") && !has_own_authorities &&
      library_accepts("https.ca.location", "probe"))
    properties["https.ca.location"] = system_authorities();
  if (!library_has("oidc"))
    problems.error(mechanism.where, "{}", needs_newer_library("OAUTHBEARER (OIDC)"));
}

}  // namespace

void SaslKeys::declare(config::Binder& bind) {
  bind(mechanism,
       {.name = "mechanism",
        .type = Type::choice,
        .help = "`OAUTHBEARER` fetches tokens with OIDC client credentials. `AWS_MSK_IAM` signs in "
                "to Amazon MSK with AWS credentials, and turns `tls` on.",
        .required = true,
        .words = {"PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER", "AWS_MSK_IAM"}});
  bind(username, {.name = "username", .help = "For `PLAIN` and `SCRAM`."});
  bind(password, {.name = "password", .help = "For `PLAIN` and `SCRAM`.", .secret = true});
  bind(token_url, {.name = "token_url", .help = "For `OAUTHBEARER`."});
  bind(client_id, {.name = "client_id", .help = "For `OAUTHBEARER`."});
  bind(client_secret, {.name = "client_secret", .help = "For `OAUTHBEARER`.", .secret = true});
  bind(scope, {.name = "scope", .help = "For `OAUTHBEARER`, if the issuer needs one."});
  bind(aws, {.name = "aws",
             .help = "For `AWS_MSK_IAM`. The region is usually read from the brokers' names."});
}

void read_security(const ConnectionKeys& keys, Properties& properties, Problems& problems) {
  const bool has_tls = keys.tls.given ? keys.tls.flag() : keys.sasl->mechanism.is("AWS_MSK_IAM");
  const bool has_sasl = keys.sasl.given;
  if (has_tls) read_tls(keys.tls, properties, problems);
  if (has_sasl) read_sasl(keys.sasl, keys.properties["https.ca.pem"].given, properties, problems);
  if (has_sasl) {
    properties["security.protocol"] = has_tls ? "sasl_ssl" : "sasl_plaintext";
  } else if (has_tls) {
    properties["security.protocol"] = "ssl";
  }
}

}  // namespace penstock::kafka
