#pragma once

#include <vector>

#include "transform/lua_context.h"

namespace penstock::lua {

// Turns what a script returned, on top of the stack, into records that no longer depend on Lua
// or on each other. Raises if it is not a record, nil, false or a list of records.
void collect_records(lua_State* lua, std::vector<Record>& out);

}  // namespace penstock::lua
