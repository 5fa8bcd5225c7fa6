#include "base/files.h"
#include "base/json_report.h"
#include "base/text.h"
#include "cli/loading.h"
#include "cli/process_log.h"
#include "trial/case_file.h"
#include "trial/case_runner.h"
#include "trial/case_update.h"

namespace penstock::cli {
namespace {

namespace fs = std::filesystem;

struct CaseResult {
  std::string name;
  config::Where where;
  std::vector<std::string> differences;
};

struct FileResult {
  std::string file;
  config::Problems problems;
  std::vector<CaseResult> cases;
  std::string schemas;
  std::vector<CaseUpdate::Change> updates;

  [[nodiscard]] size_t failed() const {
    return static_cast<size_t>(std::ranges::count_if(
        cases, [](const CaseResult& each) { return !each.differences.empty(); }));
  }
};

// `file` is a pipeline file or its test case file, so that `*.yaml` works.
fs::path pipeline_of(const fs::path& file) {
  if (!is_case_file(file)) return file;
  return (file.parent_path() / file.stem().stem()) += file.extension();
}

// Leaves a file that cannot be read to `load_cases`, which says why.
void update_file(const fs::path& file, const Plan& plan, FileResult& result) {
  const auto text = read_file(file, MiB);
  auto update = text ? update_cases(*text, file, plan, result.problems) : std::nullopt;
  if (!update || update->changes.empty()) return;
  if (const auto written = replace_file(file, update->text); !written)
    return result.problems.error({file}, "{}", written.error());
  result.updates = std::move(update->changes);
}

FileResult test_pipeline(LoadedFile& loaded, bool needs_cases, bool updates) {
  warn_of_conflicts(loaded);
  FileResult result{loaded.file, std::move(loaded.problems)};
  auto& plan = loaded.plan;
  if (!plan) return result;
  use_written_formats(*plan);
  const fs::path file = case_file_of(loaded.file);
  if (std::error_code ignored; !needs_cases && !exists(file, ignored)) return result;
  if (updates) update_file(file, *plan, result);
  const auto cases =
      result.problems.has_errors() ? std::nullopt : load_cases(file, *plan, result.problems);
  if (!cases) return result;
  for (const TestCase& test : *cases) {
    auto differences = run_case(test, *plan);
    for (std::string& line : differences)
      line = printable(process_log().secrets().redact(line), 4 * KiB);
    result.cases.push_back({printable(*test.name, KiB), test.where, std::move(differences)});
  }
  result.schemas = describe_schemas(*plan);
  return result;
}

Json to_json(const FileResult& result) {
  Json cases = Json::array();
  for (const CaseResult& each : result.cases) {
    cases.push_back({{"name", each.name},
                     {"line", each.where.line},
                     {"passed", each.differences.empty()},
                     {"differences", each.differences}});
  }
  Json updates = Json::array();
  for (const CaseUpdate::Change& each : result.updates)
    updates.push_back({{"name", each.name}, {"removed", each.removed}, {"added", each.added}});
  return {{"file", result.file},
          {"problems", result.problems.lines(process_log().secrets())},
          {"tests", cases},
          {"updated", updates}};
}

void print(const FileResult& result) {
  print_problems(result.problems);
  for (const CaseUpdate::Change& each : result.updates) {
    fmt::print("{}: updated: {}\n", to_string(each.where), printable(each.name, KiB));
    for (const std::string& line : each.removed) fmt::print("-{}\n", printable(line, 64 * KiB));
    for (const std::string& line : each.added) fmt::print("+{}\n", printable(line, 64 * KiB));
  }
  for (const CaseResult& each : result.cases) {
    if (each.differences.empty()) continue;
    fmt::print("{}: FAILED: {}\n  {}\n", to_string(each.where), each.name,
               join(each.differences, "\n  "));
  }
  if (result.cases.empty() && !result.problems.has_errors())
    fmt::print("{}: no test cases\n", result.file);
  if (result.cases.empty()) return;
  fmt::print("{}{}: {} passed{}\n", result.schemas, result.file,
             count_of(result.cases.size() - result.failed(), "test"),
             result.failed() > 0 ? fmt::format(", {} failed", result.failed()) : "");
}

}  // namespace

int test(const TestOptions& options) {
  const bool as_json = options.as_json;
  std::vector<std::string> paths;
  std::ranges::transform(options.paths, std::back_inserter(paths), pipeline_of);
  auto files = load_files(paths, {.unneeded = {"source", "sinks", "http"}}, ConflictFinder{false});
  if (!files) return wrong_usage;
  Json reports = Json::array();
  size_t count = 0;
  size_t failed = 0;
  bool has_errors = false;
  for (LoadedFile& loaded : *files) {
    const bool is_named = std::ranges::count(paths, loaded.file) > 0;
    const FileResult result = test_pipeline(loaded, is_named, options.updates);
    count += result.cases.size();
    failed += result.failed();
    has_errors |= result.problems.has_errors();
    if (as_json) {
      reports.push_back(to_json(result));
    } else {
      print(result);
    }
  }
  if (as_json)
    fmt::print("{}\n",
               to_json_text({{"passed", count - failed}, {"failed", failed}, {"files", reports}}));
  return has_errors ? wrong_usage : failed > 0 ? failed_while_running : done;
}

}  // namespace penstock::cli
