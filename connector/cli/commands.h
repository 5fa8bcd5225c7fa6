#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "pipeline/plan.h"

// One function for each command. Each returns the program's exit status.
namespace penstock::cli {

enum ExitStatus : uint8_t { done = 0, failed_while_running = 1, wrong_usage = 2 };

int run(const std::string& file, bool until_end);
int validate(const std::vector<std::string>& files, bool as_json);
int print_reference();

struct DemoOptions {
  // Both empty for the built-in pipeline.
  std::string file;
  std::string input;
  std::string folder = "penstock-demo";
  bool as_json = false;
};
int demo(const DemoOptions& options);

[[nodiscard]] std::string version_text();

// Prints the file's problems to standard error, and sets up the log as the file says.
[[nodiscard]] std::optional<Plan> load_for_running(const std::string& file,
                                                   config::ReadOptions options);

}  // namespace penstock::cli
