#pragma once

#include "config/problems.h"
#include "config/setting.h"

// Rules between keys, which several sections have.
namespace penstock::config {

// Reports the setting if it is given and `is_wrong`. `reason` follows its name.
void forbid(Problems& problems, const Value& setting, bool is_wrong, const char* reason);

// The keys of a `tls` section.
struct TlsSettings {
  void declare(Binder& bind);

  Setting<std::string> ca_file;
  Setting<std::string> cert_file;
  Setting<std::string> key_file;
};

void check_tls_files(const Section<TlsSettings>& tls, Problems& problems);

}  // namespace penstock::config
