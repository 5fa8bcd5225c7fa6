#pragma once

#include "base/json_report.h"
#include "repair/cause_counts.h"
#include "repair/dead_letter_reader.h"

// The parts that the reports on dead letters share.
namespace penstock::cli {

[[nodiscard]] std::string causes_table(const CauseCounts& counts);
[[nodiscard]] Json causes_json(const CauseCounts& counts);

// One printable line of about that size, without secrets.
[[nodiscard]] std::string beginning_of(std::string_view bytes, size_t size);
// See `ReplayIndex::state_of`.
[[nodiscard]] Json letter_json(const StoredLetter& letter, const std::string& state);

// `delivered 5, failed 1`.
[[nodiscard]] std::string counts_text(const std::map<std::string, uint64_t>& counts);

void log_foreign(const Omissions& foreign);

}  // namespace penstock::cli
