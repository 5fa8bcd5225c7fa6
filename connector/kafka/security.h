#pragma once

#include "config/option.h"
#include "kafka/settings.h"

// The `tls` and `sasl` keys.
namespace penstock::kafka {

[[nodiscard]] config::Option tls_option();
[[nodiscard]] config::Option sasl_option();

// `owner` is the section that holds the two.
void read_security(const config::Value& owner, Properties& properties, config::Problems& problems);

}  // namespace penstock::kafka
