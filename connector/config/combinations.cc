#include "config/combinations.h"

namespace penstock::config {

void forbid(const Value& section, Problems& problems, const char* key, bool is_wrong,
            const char* reason) {
  if (section[key].given && is_wrong) problems.error(section[key].where, R"("{}" {})", key, reason);
}

std::vector<Option> tls_files() {
  return {{.name = "ca_file",
           .type = Type::path,
           .help = "The authorities to trust, as PEM.",
           .computed_default = "the system's"},
          {.name = "cert_file", .type = Type::path, .help = "A client certificate, as PEM."},
          {.name = "key_file", .type = Type::path, .help = "Its key, as PEM."}};
}

void check_tls_files(const Value& tls, Problems& problems) {
  if (tls["cert_file"].given != tls["key_file"].given)
    problems.error(tls.where, R"(a client certificate needs both "cert_file" and "key_file")");
}

}  // namespace penstock::config
