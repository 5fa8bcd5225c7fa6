#include "base/text.h"
#include "builtin_sinks.h"
#include "cli/commands.h"

namespace penstock::cli {
namespace {

std::string json_report(const std::string& file, const config::Problems& problems) {
  std::string report = R"({"file":)";
  append_json_string(report, printable(file, 4 * KiB));
  report += fmt::format(R"(,"valid":{},"problems":[)", !problems.has_errors());
  for (const std::string& line : problems.lines()) {
    if (!report.ends_with('[')) report += ',';
    append_json_string(report, line);
  }
  return report + "]}";
}

void print_problems(const config::Problems& problems) {
  for (const std::string& line : problems.lines()) fmt::print(stderr, "{}\n", line);
}

}  // namespace

int validate(const std::vector<std::string>& files, bool as_json) {
  bool are_valid = true;
  std::vector<std::string> reports;
  for (const std::string& file : files) {
    config::Problems problems;
    const auto plan = load_plan(file, builtin_sinks(), {.offline = true}, problems);
    are_valid = are_valid && plan;
    if (as_json) {
      reports.push_back(json_report(file, problems));
      continue;
    }
    print_problems(problems);
    if (plan)
      fmt::print("{}: valid, with {} and {}\n", file, count_of(plan->steps.size(), "step"),
                 count_of(plan->sinks.size(), "sink"));
  }
  if (as_json) fmt::print("{{\"files\":[{}]}}\n", join(reports, ","));
  return are_valid ? done : wrong_usage;
}

std::optional<Plan> load_for_running(const std::string& file, config::ReadOptions options) {
  config::Problems problems;
  auto plan = load_plan(file, builtin_sinks(), std::move(options), problems);
  print_problems(problems);
  if (plan) log::configure(plan->log_level, plan->log_format);
  return plan;
}

}  // namespace penstock::cli
