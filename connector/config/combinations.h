#pragma once

#include "config/option.h"
#include "config/problems.h"
#include "config/value.h"

// Rules between keys, which several sections have.
namespace penstock::config {

// Reports `key` if it is given and `is_wrong`. `reason` follows its name.
void forbid(const Value& section, Problems& problems, const char* key, bool is_wrong,
            const char* reason);

// The keys of a `tls` section, and their check.
[[nodiscard]] std::vector<Option> tls_files();
void check_tls_files(const Value& tls, Problems& problems);

}  // namespace penstock::config
