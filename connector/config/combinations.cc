#include "config/combinations.h"

namespace penstock::config {

void forbid(Problems& problems, const Value& setting, bool is_wrong, const char* reason) {
  if (setting.given && is_wrong) problems.error(setting.where, R"("{}" {})", setting.key, reason);
}

void TlsSettings::declare(Binder& bind) {
  bind(ca_file, {.name = "ca_file",
                 .type = Type::path,
                 .help = "A PEM file with the CA certificates to trust. For a private CA, this is "
                         "the only key you need.",
                 .computed_default = "the system's"});
  bind(cert_file,
       {.name = "cert_file", .type = Type::path, .help = "A PEM file with a client certificate."});
  bind(key_file, {.name = "key_file",
                  .type = Type::path,
                  .help = "A PEM file with the client certificate's private key."});
}

void check_tls_files(const Section<TlsSettings>& tls, Problems& problems) {
  if (tls->cert_file.given != tls->key_file.given)
    problems.error(tls.where, R"(a client certificate needs both "cert_file" and "key_file")");
}

}  // namespace penstock::config
