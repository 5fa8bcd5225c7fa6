#include "base/json_report.h"
#include "builtin_sinks.h"
#include "cli/loading.h"
#include "cli/process_log.h"
#include "trial/case_file.h"

namespace penstock::cli {

int validate(const std::vector<std::string>& files, bool as_json) {
  bool are_valid = true;
  Json reports = Json::array();
  for (const std::string& file : files) {
    // Skips test case files, so that `*.yaml` works. `penstock test` checks them.
    if (files.size() > 1 && is_case_file(file)) continue;
    config::Problems problems;
    const auto plan = load_plan(file, builtin_sinks(), process_log(), {.offline = true}, problems);
    are_valid = are_valid && plan;
    if (as_json) {
      reports.push_back({{"file", file},
                         {"valid", !problems.has_errors()},
                         {"problems", problems.lines(process_log().secrets())}});
      continue;
    }
    print_problems(problems);
    if (plan)
      fmt::print("{}: valid, with {} and {}\n", file, count_of(plan->steps.size(), "step"),
                 count_of(plan->sinks.size(), "sink"));
  }
  if (as_json) fmt::print("{}\n", to_json_text({{"files", reports}}));
  return are_valid ? done : wrong_usage;
}

}  // namespace penstock::cli
