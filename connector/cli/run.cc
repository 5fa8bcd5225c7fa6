#include "cli/commands.h"
#include "cli/supervisor.h"
#include "runtime/dead_letter_topic.h"

namespace penstock::cli {

int run(const std::string& file, bool until_end) {
  const auto plan = load_for_running(file, {});
  if (!plan) return wrong_usage;
  Supervisor supervisor{*plan};
  auto letters = open_dead_letter_topic(*plan);
  if (!letters) {
    log::error("{}", letters.error());
    exit_now(wrong_usage);
  }
  Totals totals;
  exit_now(supervisor.run(std::move(*letters), {.until_end = until_end}, totals));
}

}  // namespace penstock::cli
