#include "checks/check.h"

#include "base/json_report.h"
#include "base/text_table.h"
#include "cli/loading.h"
#include "cli/process_log.h"
#include "pipeline/pipeline_files.h"
#include "trial/trial.h"

namespace penstock::cli {
namespace {

std::deque<CheckedPart> check_file(LoadedFile& loaded) {
  std::deque<CheckedPart> parts;
  if (!loaded.plan) {
    Findings& findings = parts.emplace_back("file").findings;
    for (const std::string& line : loaded.problems.lines(process_log().secrets()))
      findings.fail("{}", line);
    return parts;
  }
  print_problems(loaded.problems);
  make_impatient(*loaded.plan);
  parts = check_pipeline(*loaded.plan);
  for (const Conflict& each : loaded.conflicts)
    parts.emplace_front("file").findings.fail("{}: {}", to_string(each.where), each.message);
  return parts;
}

// Unless `as_json`, it also prints the findings.
Json report_findings(const std::string& file, const std::deque<CheckedPart>& parts, bool as_json) {
  constexpr std::array levels{"ok", "warning", "failure"};
  TextTable table{{"RESULT", "PART", "FINDING"}, process_log().secrets()};
  Json objects = Json::array();
  size_t warnings = 0;
  size_t failures = 0;
  for (const auto& [part, findings] : parts) {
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
  if (!as_json) {
    fmt::print("{}\n{}: {}{}\n", table.str(), file,
               failures == 0 ? "ready to run" : count_of(failures, "failure"),
               warnings == 0 ? "" : ", with " + count_of(warnings, "warning"));
  }
  return {
      {"ok", failures == 0}, {"failures", failures}, {"warnings", warnings}, {"findings", objects}};
}

}  // namespace

int check(const std::vector<std::string>& paths, bool as_json) {
  auto files = load_files(paths, {}, ConflictFinder{true});
  if (!files) return wrong_usage;
  configure_log(*files);
  const bool is_one = !names_many(paths);
  if (is_one && !files->front().plan) {
    print_problems(files->front().problems);
    return wrong_usage;
  }
  ExitStatus status = done;
  Json reports = Json::array();
  size_t ready = 0;
  for (LoadedFile& loaded : *files) {
    Json found = report_findings(loaded.file, check_file(loaded), as_json);
    const bool is_ready = found["ok"];
    ready += is_ready ? 1 : 0;
    if (!is_ready) status = std::max(status, loaded.plan ? failed_while_running : wrong_usage);
    if (!is_one) found["file"] = loaded.file;
    if (!is_one && !as_json) fmt::print("\n");
    std::fflush(stdout);
    reports.push_back(std::move(found));
  }
  if (as_json) {
    fmt::print("{}\n", to_json_text(is_one ? reports.front()
                                           : Json{{"ok", status == done}, {"files", reports}}));
  } else if (!is_one) {
    fmt::print("Ready to run: {} of {}.\n", ready, count_of(files->size(), "pipeline"));
  }
  return status;
}

}  // namespace penstock::cli
