#include <thread>

#include "base/json_report.h"
#include "base/resources.h"
#include "base/text.h"
#include "base/text_table.h"
#include "checks/pipeline_probe.h"
#include "cli/loading.h"
#include "cli/process_log.h"
#include "cli/watching.h"

namespace penstock::cli {
namespace {

struct ProbedFile {
  [[nodiscard]] std::string name() const {
    return loaded->plan ? loaded->plan->name : std::filesystem::path{loaded->file}.stem().string();
  }

  void measure() {
    using enum PipelineHealth::State;
    health = probe
                 ? probe->measure()
                 : PipelineHealth{invalid, loaded->problems.lines(process_log().secrets()).front()};
    if (loaded->conflicts.empty()) return;
    health.state = conflict;
    health.problem = loaded->conflicts.front().message;
  }

  const LoadedFile* loaded = nullptr;
  // Null if the file has an error.
  std::unique_ptr<PipelineProbe> probe;
  PipelineHealth health;
};

const char* state_name(const PipelineHealth& health) {
  return PipelineHealth::state_names.at(std::to_underlying(health.state));
}

std::vector<std::string> status_cells(const ProbedFile& file) {
  const PipelineHealth& health = file.health;
  if (!health.lag) return {file.name(), state_name(health), "-", "-", "-", "-", "-"};
  const LagReport& lag = *health.lag;
  const bool has_trend = lag.trend > LagReport::Trend::none;
  return {file.name(),
          state_name(health),
          std::to_string(lag.members),
          format_count(static_cast<uint64_t>(lag.records)),
          lag.records > 0 ? format_span(lag.age) : "-",
          has_trend ? LagReport::trend_names.at(std::to_underlying(lag.trend)) : "-",
          format_count(health.pending_letters) + (health.has_more_letters ? "+" : "")};
}

std::string status_text(const std::vector<ProbedFile>& files) {
  TextTable table{{"PIPELINE", "STATE", ">MEMBERS", ">LAG", ">AGE", "TREND", ">DEAD LETTERS"},
                  process_log().secrets()};
  std::string problems;
  for (const ProbedFile& file : files) {
    table.add(status_cells(file));
    if (!file.health.is_well())
      problems += process_log().secrets().shown(file.name() + ": " + file.health.problem) + '\n';
  }
  return table.str() + (problems.empty() ? "" : '\n' + problems);
}

Json status_json(const ProbedFile& file) {
  const PipelineHealth& health = file.health;
  const auto& plan = file.loaded->plan;
  const auto& lag = health.lag;
  return {{"pipeline", file.name()},
          {"file", file.loaded->file},
          {"group", plan ? Json(plan->source.group) : Json(nullptr)},
          {"state", state_name(health)},
          {"ok", health.is_well()},
          {"problem",
           health.is_well() ? Json(nullptr) : Json(process_log().secrets().redact(health.problem))},
          {"members", lag ? Json(lag->members) : Json(nullptr)},
          {"lag", lag ? Json(lag->records) : Json(nullptr)},
          {"age_seconds", lag ? Json(in_seconds(lag->age)) : Json(nullptr)},
          {"trend", LagReport::trend_names.at(lag ? std::to_underlying(lag->trend) : 0)},
          {"pending_dead_letters", lag ? Json(health.pending_letters) : Json(nullptr)},
          {"more_dead_letters", health.has_more_letters}};
}

ExitStatus print_status(std::vector<ProbedFile>& files, const StatusOptions& options) {
  std::ranges::sort(files, {}, [](const ProbedFile& each) {
    return std::tuple{each.health.state, each.health.pending_letters == 0, each.name()};
  });
  const bool are_well = files.front().health.is_well();
  if (options.as_json) {
    Json pipelines = Json::array();
    for (const ProbedFile& file : files) pipelines.push_back(status_json(file));
    fmt::print("{}\n", to_json_text({{"time", format_time(wall_time())},
                                     {"ok", are_well},
                                     {"pipelines", std::move(pipelines)}}));
  } else {
    if (options.watches) begin_screen();
    fmt::print("{}", status_text(files));
  }
  if (are_well) return done;
  return files.front().health.state <= PipelineHealth::State::conflict ? wrong_usage
                                                                       : failed_while_running;
}

}  // namespace

int show_status(const StatusOptions& options) {
  using namespace std::chrono_literals;
  const Duration interval = std::min(options.interval.value_or(3s), forever);
  if (options.watches && interval == 0s) return report(watch_needs_interval, wrong_usage);
  const auto loaded = load_files(options.paths, only_kafka(), ConflictFinder{true});
  if (!loaded) return wrong_usage;
  if (loaded->empty()) return report(no_pipelines_in(options.paths), wrong_usage);
  configure_log(*loaded);
  std::vector<ProbedFile> files;
  for (const LoadedFile& each : *loaded) {
    const HealthLimits limits{options.limits, options.max_dead_letters};
    files.push_back(
        {&each, each.plan ? std::make_unique<PipelineProbe>(*each.plan, limits) : nullptr});
  }
  for (bool is_first = true;; is_first = false) {
    const TimePoint next = Clock::now() + interval;
    run_side_by_side(files.size(), most_groups_at_once, [&](size_t i) {
      // Kafka has had its ten seconds to answer.
      if (is_first || options.watches || files[i].health.lag) files[i].measure();
    });
    if (options.watches || !is_first || interval == 0s) {
      const ExitStatus status = print_status(files, options);
      if (!options.watches) return status;
      if (std::fflush(stdout) != 0) return failed_while_running;
    }
    std::this_thread::sleep_until(next);
  }
}

}  // namespace penstock::cli
