#pragma once

#include <fstream>

#include "cli/commands.h"
#include "pipeline/plan.h"

// What the commands begin and end with.
namespace penstock::cli {

void print_problems(const config::Problems& problems);

// Prints the file's problems to standard error, and sets up the log as the file says.
[[nodiscard]] std::optional<Plan> load_for_running(const std::string& file,
                                                   config::ReadOptions options);
// For a command that only asks Kafka, and so needs no other secret.
[[nodiscard]] std::optional<Plan> load_for_kafka(const std::string& file);

// What `--input` names. Prints why, if it cannot be read.
[[nodiscard]] std::optional<std::ifstream> open_input(const std::string& name);

// For each sink that has one, its schema after the records that it has been tried with.
[[nodiscard]] std::string describe_schemas(const Plan& plan);

// Prints the error, and returns the status.
int report(const std::string& error, ExitStatus status = failed_while_running);

}  // namespace penstock::cli
