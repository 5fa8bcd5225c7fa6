#include "cli/loading.h"

#include "base/files.h"
#include "base/log_output.h"
#include "builtin_sinks.h"

namespace penstock::cli {

void print_problems(const config::Problems& problems) {
  for (const std::string& line : problems.lines()) {
    if (log::goes_to_journal()) {
      log::write(problems.has_errors() ? log::Level::error : log::Level::warn, line);
    } else {
      log::print(line);
    }
  }
}

std::optional<Plan> load_for_running(const std::string& file, config::ReadOptions options) {
  config::Problems problems;
  auto plan = load_plan(file, builtin_sinks(), std::move(options), problems);
  print_problems(problems);
  if (plan) log::configure(plan->log_level, plan->log_format);
  return plan;
}

std::optional<Plan> load_for_kafka(const std::string& file) {
  return load_for_running(file, {.unneeded = {"sinks", "transforms", "registry", "admin"}});
}

std::optional<std::ifstream> open_input(const std::string& name) {
  std::ifstream input{name == "-" ? "/dev/stdin" : name, std::ios::binary};
  input.peek();
  if (!input.fail()) return input;
  log::error("cannot read {}: {}", name, system_error_text());
  return std::nullopt;
}

int report(const std::string& error, ExitStatus status) {
  std::fflush(stdout);
  log::error("{}", error);
  return status;
}

}  // namespace penstock::cli
