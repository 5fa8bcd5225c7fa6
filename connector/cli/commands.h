#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "kafka/sample.h"
#include "pipeline/plan.h"

// One function for each command. Each returns the program's exit status.
namespace penstock::cli {

enum ExitStatus : uint8_t { done = 0, failed_while_running = 1, wrong_usage = 2 };

int run(const std::string& file, bool until_end);
int validate(const std::vector<std::string>& files, bool as_json);
int test(const std::vector<std::string>& files, bool as_json);
int print_reference();
int print_schema(bool of_tests);

struct PreviewOptions {
  std::string file;
  // Empty for the source's topics.
  std::string input;
  std::optional<size_t> count;
  kafka::SampleFrom from = kafka::SampleFrom::latest;
  bool as_json = false;
};
int preview(const PreviewOptions& options);

struct DemoOptions {
  // Both empty for the built-in pipeline.
  std::string file;
  std::string input;
  std::string folder = "penstock-demo";
  bool as_json = false;
};
int demo(const DemoOptions& options);

[[nodiscard]] std::string version_text();

void print_problems(const config::Problems& problems);

// Prints the file's problems to standard error, and sets up the log as the file says.
[[nodiscard]] std::optional<Plan> load_for_running(const std::string& file,
                                                   config::ReadOptions options);

}  // namespace penstock::cli
