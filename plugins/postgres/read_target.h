#pragma once

#include "postgres/postgres_options.h"

// From a sink's settings to what its writers need.
namespace penstock::postgres {

[[nodiscard]] Target read_target(const std::string& sink_name, const PostgresSettings& settings,
                                 const Logger& log);

// Also tells the target which cell is which. `deletes` is for `tombstones: delete`.
std::vector<Slot> make_slots(const config::Value& section, const PostgresSettings& settings,
                             bool deletes, Target& target);

}  // namespace penstock::postgres
