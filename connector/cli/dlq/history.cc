#include "base/json_text.h"
#include "base/text_table.h"
#include "cli/dlq/causes.h"
#include "cli/loading.h"
#include "repair/replay_history.h"

namespace penstock::cli {

int list_replays(const std::string& file, bool as_json) {
  const auto plan = load_for_kafka(file);
  if (!plan) return wrong_usage;
  const auto reader = kafka::TopicReader::open(plan->source);
  if (!reader) return report(reader.error());
  ReplayHistory history{*plan, **reader};
  if (const auto events = history.catch_up(); !events) return report(events.error());
  TextTable table{{"STARTED", "BY", "TO", "FILTERS", "RESULTS", "OUTCOME"}};
  std::vector<std::string> objects;
  for (const ReplayRun& run : history.runs()) {
    const std::string outcome = run.outcome.empty() ? "unfinished" : run.outcome;
    table.add({run.started_at, run.by, run.to, run.filters.empty() ? "none" : run.filters,
               counts_text(run.results), outcome});
    objects.push_back(JsonObject{}
                          .text("run", run.id)
                          .text("started_at", run.started_at)
                          .text("by", run.by)
                          .text("to", run.to)
                          .text("filters", run.filters)
                          .json("results", counts_json(run.results))
                          .redacted("outcome", outcome)
                          .str());
  }
  fmt::print(
      "{}", as_json ? JsonObject{}.text("topic", history.topic()).list("runs", objects).str() + '\n'
            : objects.empty() ? "No dead letter has been replayed.\n"
                              : table.str());
  return done;
}

}  // namespace penstock::cli
