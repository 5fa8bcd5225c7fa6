#include "base/json_text.h"
#include "builtin_sinks.h"
#include "cli/loading.h"
#include "trial/case_file.h"

namespace penstock::cli {

int validate(const std::vector<std::string>& files, bool as_json) {
  bool are_valid = true;
  std::vector<std::string> reports;
  for (const std::string& file : files) {
    // So that `*.yaml` works. `penstock test` checks those.
    if (files.size() > 1 && is_case_file(file)) continue;
    config::Problems problems;
    const auto plan = load_plan(file, builtin_sinks(), {.offline = true}, problems);
    are_valid = are_valid && plan;
    if (as_json) {
      reports.push_back(JsonObject{}
                            .text("file", file)
                            .flag("valid", !problems.has_errors())
                            .texts("problems", problems.lines())
                            .str());
      continue;
    }
    print_problems(problems);
    if (plan)
      fmt::print("{}: valid, with {} and {}\n", file, count_of(plan->steps.size(), "step"),
                 count_of(plan->sinks.size(), "sink"));
  }
  if (as_json) fmt::print("{}\n", JsonObject{}.list("files", reports).str());
  return are_valid ? done : wrong_usage;
}

}  // namespace penstock::cli
