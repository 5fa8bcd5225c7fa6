#include "cli/loading.h"

#include "base/files.h"
#include "builtin_sinks.h"
#include "cli/process_log.h"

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

std::optional<Plan> load_for_running(const std::string& file, config::ReadOptions options) {
  config::Problems problems;
  auto plan = load_plan(file, builtin_sinks(), process_log(), std::move(options), problems);
  print_problems(problems);
  if (plan) process_log().configure(plan->log_level, plan->log_format);
  return plan;
}

std::optional<Plan> load_for_kafka(const std::string& file) {
  return load_for_running(file, {.unneeded = {"sinks", "transforms", "registry", "admin"}});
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
