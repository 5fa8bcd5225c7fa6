#include "cli/loading.h"
#include "cli/requirements.h"
#include "cli/supervisor.h"
#include "runtime/dead_letter_topic.h"

namespace penstock::cli {

int run(const std::string& file, bool until_end) {
  Supervisor& supervisor = Supervisor::start(file);
  auto loaded = load_for_running(file, {});
  if (!loaded) return wrong_usage;
  const auto plan = std::make_shared<const Plan>(std::move(*loaded));
  if (const auto met = check_requirements(*plan); !met) return report(met.error());
  auto letters = open_dead_letter_topic(*plan);
  if (!letters) return report(letters.error(), wrong_usage);
  Totals totals;
  return supervisor.run(plan, std::move(*letters), {.until_end = until_end}, totals);
}

}  // namespace penstock::cli
