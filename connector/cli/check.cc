#include "checks/check.h"

#include "base/json_report.h"
#include "base/text_table.h"
#include "cli/loading.h"
#include "cli/process_log.h"
#include "trial/trial.h"

namespace penstock::cli {

int check(const std::string& file, bool as_json) {
  constexpr std::array levels{"ok", "warning", "failure"};
  auto plan = load_for_running(file, {});
  if (!plan) return wrong_usage;
  make_impatient(*plan);
  TextTable table{{"RESULT", "PART", "FINDING"}, process_log().secrets()};
  Json objects = Json::array();
  size_t warnings = 0;
  size_t failures = 0;
  for (const auto& [part, findings] : check_pipeline(*plan)) {
    warnings += findings.count(Findings::Level::warning);
    failures += findings.count(Findings::Level::failure);
    for (const auto& [level, message] : findings.all()) {
      const char* result = levels.at(std::to_underlying(level));
      table.add({result, part, message});
      objects.push_back({{"result", result},
                         {"part", part},
                         {"message", process_log().secrets().redact(message)}});
    }
  }
  if (as_json) {
    fmt::print("{}\n", to_json_text({{"ok", failures == 0},
                                     {"failures", failures},
                                     {"warnings", warnings},
                                     {"findings", objects}}));
  } else {
    fmt::print("{}\n{}: {}{}\n", table.str(), file,
               failures == 0 ? "ready to run" : count_of(failures, "failure"),
               warnings == 0 ? "" : ", with " + count_of(warnings, "warning"));
  }
  return failures == 0 ? done : failed_while_running;
}

}  // namespace penstock::cli
