#include "base/json_report.h"
#include "base/text_table.h"
#include "cli/dlq/causes.h"
#include "cli/loading.h"
#include "cli/process_log.h"
#include "repair/replay_history.h"

namespace penstock::cli {

int list_replays(const std::string& file, bool as_json) {
  const auto plan = load_for_kafka(file);
  if (!plan) return wrong_usage;
  const auto reader = kafka::TopicReader::open(plan->source);
  if (!reader) return report(reader.error());
  ReplayHistory history{*plan, **reader};
  if (const auto events = history.catch_up(); !events) return report(events.error());
  TextTable table{{"STARTED", "BY", "TO", "FILTERS", "RESULTS", "OUTCOME"},
                  process_log().secrets()};
  Json runs = Json::array();
  for (const ReplayRun& run : history.runs()) {
    const std::string outcome = run.outcome.empty() ? "unfinished" : run.outcome;
    table.add({run.started_at, run.by, run.to.empty() ? "-" : run.to,
               run.filters.empty() ? "none" : run.filters, counts_text(run.results),
               run.reason.empty() ? outcome : fmt::format("{} ({})", outcome, run.reason)});
    runs.push_back({{"run", run.id},
                    {"started_at", run.started_at},
                    {"by", run.by},
                    {"to", run.to},
                    {"filters", run.filters},
                    {"reason", run.reason},
                    {"results", run.results},
                    {"outcome", process_log().secrets().redact(outcome)}});
  }
  if (as_json) {
    fmt::print("{}\n", to_json_text({{"topic", history.topic()}, {"runs", runs}}));
  } else {
    fmt::print("{}",
               runs.empty() ? "No dead letter has been replayed or discarded.\n" : table.str());
  }
  return done;
}

}  // namespace penstock::cli
