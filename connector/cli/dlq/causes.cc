#include "cli/dlq/causes.h"

#include "base/text.h"
#include "base/text_table.h"
#include "cli/process_log.h"

namespace penstock::cli {

std::string causes_table(const CauseCounts& counts) {
  TextTable table{{"ERROR TYPE", "STAGE", "COMPONENT", ">LETTERS", ">PENDING", "LATEST MESSAGE"},
                  process_log().secrets()};
  for (const auto& [cause, count] : counts.causes()) {
    table.add({cause.error_type, stage_names.at(std::to_underlying(cause.stage)), cause.component,
               format_count(count.letters), format_count(count.pending), count.message});
  }
  return table.size() > 0 ? table.str() + '\n' : "";
}

Json causes_json(const CauseCounts& counts) {
  Json objects = Json::array();
  for (const auto& [cause, count] : counts.causes()) {
    objects.push_back({{"error_type", cause.error_type},
                       {"stage", stage_names.at(std::to_underlying(cause.stage))},
                       {"component", cause.component},
                       {"letters", count.letters},
                       {"pending", count.pending},
                       {"latest_failed_at", format_time(count.latest)},
                       {"latest_message", process_log().secrets().redact(count.message)}});
  }
  return objects;
}

std::string counts_text(const std::map<std::string, uint64_t>& counts) {
  std::vector<std::string> parts;
  parts.reserve(counts.size());
  for (const auto& [name, count] : counts) parts.push_back(name + ' ' + format_count(count));
  return parts.empty() ? "none" : join(parts, ", ");
}

void log_foreign(const Omissions& foreign) {
  for (const auto& [reason, count] : foreign)
    process_log().info("the topic also has {} {}", count_of(count, "record"), reason);
}

}  // namespace penstock::cli
