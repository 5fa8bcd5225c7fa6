#include "cli/loading.h"
#include "cli/supervisor.h"
#include "runtime/dead_letter_topic.h"

namespace penstock::cli {

int run(const std::string& file, bool until_end) {
  auto loaded = load_for_running(file, {});
  if (!loaded) return wrong_usage;
  const auto plan = std::make_shared<const Plan>(std::move(*loaded));
  Supervisor supervisor{plan, file};
  auto letters = open_dead_letter_topic(*plan);
  if (!letters) exit_now(report(letters.error(), wrong_usage));
  Totals totals;
  exit_now(supervisor.run(std::move(*letters), {.until_end = until_end}, totals));
}

}  // namespace penstock::cli
