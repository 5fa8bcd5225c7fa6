#include "cli/demo/report.h"

#include "base/json_report.h"
#include "base/text.h"

namespace penstock::cli {
std::string to_table(const DemoReport& report) {
  const Totals& totals = report.totals;
  std::string table = "\n";
  const auto row = [&](std::string_view label, uint64_t count, const std::string& remark) {
    table += fmt::format("  {:<14}{:>11}{}{}\n", label, format_count(count),
                         remark.empty() ? "" : "  ", remark);
  };
  row("read", totals.records.read, "");
  row("dropped", totals.records.dropped, "on purpose, by a step");
  if (totals.records.unrouted > 0) row("unrouted", totals.records.unrouted, "matched no sink");
  if (totals.records.skipped_tombstones > 0)
    row("skipped", totals.records.skipped_tombstones, "tombstones");
  row("retried", totals.retries(), "failed writes");
  for (const auto& [sink, count] : totals.delivered) {
    row("delivered", count,
        "to " + sink +
            (report.embedded_sinks.contains(sink)
                 ? ", on the embedded broker; your cluster got nothing"
                 : ""));
  }
  std::vector<std::string> types;
  types.reserve(totals.dead_letters.size());
  for (const auto& [type, count] : totals.dead_letters_by_type())
    types.push_back(format_count(count) + " " + type);
  row("dead-lettered", totals.dead_letter_count(), join(types, ", "));
  row("committed", static_cast<uint64_t>(report.committed),
      "of " + format_count(static_cast<uint64_t>(report.produced)));

  const std::string folder = report.folder.string();
  if (!report.is_built_in && totals.dead_letters.empty()) return table;
  if (!report.is_built_in)
    return table + fmt::format("\nDead letters are in {}/dead-letters.jsonl.\n", folder);
  return table + fmt::format(
                     "\nThe pipeline, its input, its output and the dead letters are in {0}/.\n"
                     "Change orders.yaml or orders.lua there, and run it again:\n"
                     "  penstock demo {0}/orders.yaml --input {0}/orders.jsonl\n",
                     folder);
}

std::string to_json(const DemoReport& report) {
  const Totals& totals = report.totals;
  const Json json{{"produced", report.produced},
                  {"read", totals.records.read},
                  {"dropped", totals.records.dropped},
                  {"unrouted", totals.records.unrouted},
                  {"tombstones_skipped", totals.records.skipped_tombstones},
                  {"retries", totals.retries()},
                  {"delivered", totals.delivered},
                  {"sinks_on_embedded_broker", report.embedded_sinks},
                  {"dead_letters", totals.dead_letters_by_type()},
                  {"committed", report.committed},
                  {"folder", report.folder.string()}};
  return to_json_text(json) + '\n';
}

}  // namespace penstock::cli
