#pragma once

#include "postgres/postgres_options.h"

// From a sink's settings to what its writers need.
namespace penstock::postgres {

[[nodiscard]] Target read_target(const std::string& sink_name, const PostgresSettings& settings,
                                 const Logger& log);

// Also stores in `target` which cell holds what. `deletes` is true with `tombstones: delete`.
std::vector<Slot> make_slots(const config::Value& section, const PostgresSettings& settings,
                             bool deletes, Target& target);

}  // namespace penstock::postgres
