#include "base/network.h"
#include "cli/loading.h"
#include "cli/requirements.h"
#include "cli/run/folder_supervisor.h"
#include "cli/run/supervisor.h"
#include "pipeline/pipeline_files.h"
#include "runtime/dead_letter_topic.h"

namespace penstock::cli {

int run(const RunCommandOptions& options) {
  if (!options.admin.empty()) {
    if (const auto valid = network::check_address(options.admin); !valid)
      return report("--admin: " + valid.error(), wrong_usage);
    // NOLINTNEXTLINE(concurrency-mt-unsafe): there is no other thread yet.
    setenv(admin_variable, options.admin.c_str(), 1);
  }
  if (names_many(options.paths))
    return FolderSupervisor::start(options.paths, options.until_end).run();
  const std::string& file = options.paths.front();
  Supervisor& supervisor = Supervisor::start(file);
  auto loaded = load_for_running(file, {});
  if (!loaded) return wrong_usage;
  const auto plan = std::make_shared<const Plan>(std::move(*loaded));
  if (const auto met = check_requirements(*plan); !met) return report(met.error());
  auto letters = open_dead_letter_topic(*plan);
  if (!letters) return report(letters.error(), wrong_usage);
  Totals totals;
  return supervisor.run(plan, std::move(*letters), {.until_end = options.until_end}, totals);
}

}  // namespace penstock::cli
