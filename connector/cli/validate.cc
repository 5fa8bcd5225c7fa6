#include "base/json_report.h"
#include "cli/loading.h"
#include "cli/process_log.h"

namespace penstock::cli {

int validate(const std::vector<std::string>& paths, bool as_json) {
  auto files = load_files(paths, {.offline = true}, ConflictFinder{false});
  if (!files) return wrong_usage;
  bool are_valid = true;
  Json reports = Json::array();
  for (LoadedFile& loaded : *files) {
    warn_of_conflicts(loaded);
    const auto& plan = loaded.plan;
    are_valid = are_valid && plan;
    if (as_json) {
      reports.push_back({{"file", loaded.file},
                         {"valid", plan.has_value()},
                         {"problems", loaded.problems.lines(process_log().secrets())}});
      continue;
    }
    print_problems(loaded.problems);
    if (plan)
      fmt::print("{}: valid, with {} and {}\n", loaded.file, count_of(plan->steps.size(), "step"),
                 count_of(plan->sinks.size(), "sink"));
  }
  if (as_json) fmt::print("{}\n", to_json_text({{"files", reports}}));
  return are_valid ? done : wrong_usage;
}

}  // namespace penstock::cli
