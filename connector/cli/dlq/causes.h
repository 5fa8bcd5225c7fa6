#pragma once

#include "repair/letter_box.h"
#include "repair/tally.h"

// The parts that the reports on dead letters share.
namespace penstock::cli {

[[nodiscard]] std::string causes_table(const Tally& tally);
[[nodiscard]] std::vector<std::string> causes_json(const Tally& tally);

// `delivered 5, failed 1`.
[[nodiscard]] std::string counts_text(const std::map<std::string, uint64_t>& counts);

void log_foreign(const Omissions& foreign);

}  // namespace penstock::cli
