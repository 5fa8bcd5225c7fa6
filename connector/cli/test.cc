#include <set>

#include "base/json_report.h"
#include "base/text.h"
#include "builtin_sinks.h"
#include "cli/loading.h"
#include "cli/process_log.h"
#include "trial/case_file.h"
#include "trial/case_runner.h"
#include "trial/trial.h"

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

FileResult test_pipeline(const fs::path& file) {
  FileResult result{file};
  auto plan = load_plan(file, builtin_sinks(), process_log(),
                        {.unneeded = {"source", "sinks", "http"}}, result.problems);
  const auto cases = plan ? load_cases(case_file_of(file), *plan, result.problems) : std::nullopt;
  if (!cases) return result;
  use_written_formats(*plan);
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
  return {{"file", result.file},
          {"problems", result.problems.lines(process_log().secrets())},
          {"tests", cases}};
}

void print(const FileResult& result) {
  print_problems(result.problems);
  for (const CaseResult& each : result.cases) {
    if (each.differences.empty()) continue;
    fmt::print("{}: FAILED: {}\n  {}\n", to_string(each.where), each.name,
               join(each.differences, "\n  "));
  }
  if (result.cases.empty()) return;
  fmt::print("{}{}: {} passed{}\n", result.schemas, result.file,
             count_of(result.cases.size() - result.failed(), "test"),
             result.failed() > 0 ? fmt::format(", {} failed", result.failed()) : "");
}

}  // namespace

int test(const std::vector<std::string>& files, bool as_json) {
  std::set<fs::path> tested;
  Json reports = Json::array();
  size_t count = 0;
  size_t failed = 0;
  bool has_errors = false;
  for (const std::string& file : files) {
    if (!tested.insert(pipeline_of(file)).second) continue;
    const FileResult result = test_pipeline(pipeline_of(file));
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
