#include "repair/discard.h"

#include "cli/clean_stop.h"
#include "cli/dlq/causes.h"
#include "cli/loading.h"
#include "cli/process_log.h"

namespace penstock::cli {

int discard(const LetterOptions& options) {
  const auto& stops = watch_for_stop("discard");
  const auto plan = load_for_kafka(options.file);
  if (!plan) return wrong_usage;
  const auto reader = kafka::TopicReader::open(plan->source);
  if (!reader) return report(reader.error());
  allow_clean_stop(plan->shutdown_limit);
  const auto [planned, discarded, foreign, result] =
      discard_letters(*plan, **reader, {options.filter, options.reason, options.executes}, stops);
  log_foreign(foreign);
  const uint64_t count = planned.total().letters;
  if (options.as_json) {
    fmt::print("{}\n", to_json_text(
                           {{"executed", options.executes},
                            {"planned", count},
                            {"discarded", discarded},
                            {"causes", causes_json(planned)},
                            {"error", result ? Json(nullptr)
                                             : Json(plan->log.secrets().redact(result.error()))}}));
  } else if (count == 0) {
    if (result) fmt::print("There is nothing to discard.\n");
  } else if (options.executes) {
    fmt::print("{}Discarded {}. To deliver them after all, use dlq replay --again.\n",
               causes_table(planned), count_of(discarded, "dead letter"));
  } else {
    fmt::print(
        "{}{} to close without delivery.\nNothing was changed. Add --execute to discard them.\n",
        causes_table(planned), count_of(count, "dead letter"));
  }
  return result ? done : report(result.error() + ". The other dead letters are still pending");
}

}  // namespace penstock::cli
