#include "cli/loading.h"

#include "base/files.h"
#include "base/text.h"
#include "builtin_sinks.h"
#include "cli/process_log.h"
#include "pipeline/pipeline_files.h"

namespace penstock::cli {

void print_problems(const config::Problems& problems) {
  for (const std::string& line : problems.lines(process_log().secrets())) {
    if (log_output().goes_to_journal()) {
      process_log().write(problems.has_errors() ? LogLevel::error : LogLevel::warn, line);
    } else {
      log_output().print(line);
    }
  }
}

std::optional<Plan> load_for_running(const std::string& file, const config::ReadOptions& options) {
  config::Problems problems;
  auto plan = load_plan(file, builtin_sinks(), process_log(), options, problems);
  print_problems(problems);
  if (plan) process_log().configure(plan->log_level, plan->log_format);
  return plan;
}

std::optional<Plan> load_for_kafka(const std::string& file) {
  return load_for_running(file, only_kafka());
}

config::ReadOptions only_kafka() {
  return {.unneeded = {"sinks", "transforms", "registry", "admin"}};
}

std::optional<std::vector<LoadedFile>> load_files(const std::vector<std::string>& paths,
                                                  const config::ReadOptions& options,
                                                  ConflictFinder conflicts) {
  const auto files = find_pipeline_files(paths);
  if (!files || (files->empty() && std::ranges::any_of(paths, is_folder))) {
    report(files ? no_pipelines_in(paths) : files.error());
    return std::nullopt;
  }
  std::vector<LoadedFile> all;
  for (const auto& file : *files) {
    LoadedFile& loaded = all.emplace_back(file);
    loaded.plan = load_plan(file, builtin_sinks(), process_log(), options, loaded.problems);
  }
  for (LoadedFile& loaded : all) {
    for (const LoadedFile& other : all) {
      if (&other == &loaded || !loaded.plan || !other.plan) continue;
      if (auto conflict = conflicts.find(*loaded.plan, *other.plan, other.file);
          conflict && conflict->is_certain)
        loaded.conflicts.push_back(std::move(*conflict));
    }
  }
  return all;
}

void warn_of_conflicts(LoadedFile& loaded) {
  for (const Conflict& each : loaded.conflicts) loaded.problems.warning(each.where, each.message);
}

void configure_log(const std::vector<LoadedFile>& files) {
  if (files.size() != 1) return;
  if (const auto& plan = files.front().plan)
    process_log().configure(plan->log_level, plan->log_format);
}

std::string no_pipelines_in(const std::vector<std::string>& paths) {
  return fmt::format(
      "there is no pipeline in {}; a pipeline file ends in .yaml or .yml, and folders within "
      "folders are not searched",
      join(paths, ", "));
}

std::optional<std::ifstream> open_input(const std::string& name) {
  std::ifstream input{name == "-" ? "/dev/stdin" : name, std::ios::binary};
  input.peek();
  if (!input.fail()) return input;
  process_log().error("cannot read {}: {}", name, system_error_text());
  return std::nullopt;
}

std::string describe_schemas(const Plan& plan) {
  std::string text;
  for (const SinkPlan& sink : plan.sinks) {
    const std::vector<std::string> lines = sink.sink->schema();
    if (!lines.empty()) text += fmt::format("The schema of sink \"{}\":\n", sink.name());
    for (const std::string& line : lines) text += "  " + plan.log.secrets().shown(line) + '\n';
  }
  return text;
}

int report(const std::string& error, ExitStatus status) {
  std::fflush(stdout);
  process_log().error("{}", error);
  return status;
}

}  // namespace penstock::cli
