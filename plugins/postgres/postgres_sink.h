#pragma once

#include <string>

#include "sink/sink.h"

namespace penstock::postgres {

[[nodiscard]] SinkType sink_type();
[[nodiscard]] std::string library_version();

// The `CREATE TABLE` for a sink with these settings and a fixed table, by what it would be given.
[[nodiscard]] std::string draft_table(const config::Value& settings, Batch sample);

}  // namespace penstock::postgres
