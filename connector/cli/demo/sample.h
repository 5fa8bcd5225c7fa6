#pragma once

#include <filesystem>

namespace penstock::cli {

// Writes the built-in pipeline, its script and its orders, as orders.yaml, .lua and .jsonl.
// Throws if it cannot.
void write_sample(const std::filesystem::path& folder);

}  // namespace penstock::cli
