#pragma once

#include <string>

#include "config/option.h"

namespace penstock::config {

// Markdown tables of every key under `schema`, with its type, default and description.
[[nodiscard]] std::string reference(const Option& schema);

}  // namespace penstock::config
