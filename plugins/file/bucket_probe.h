#pragma once

#include <string>

#include "file/layout.h"

namespace penstock::file {

// Writes and removes one object under `.penstock`, to see whether the store honours conditions.
// Returns the header that it ignores, or nothing. Throws `aws::StoreError`.
[[nodiscard]] std::string ignored_condition(const Layout& layout, Deadline deadline);

// Why `exactly_once` cannot be had, and the remedy.
[[nodiscard]] std::string explain_ignored_condition(const std::string& header);

}  // namespace penstock::file
