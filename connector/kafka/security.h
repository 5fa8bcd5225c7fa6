#pragma once

#include "kafka/source_keys.h"

namespace penstock::kafka {

// Adds librdkafka's properties for `tls` and `sasl`.
void read_security(const ConnectionKeys& keys, Properties& properties, config::Problems& problems);

}  // namespace penstock::kafka
