#pragma once

#include <fstream>

#include "checks/conflicts.h"
#include "cli/commands.h"
#include "pipeline/plan.h"

// What the commands begin and end with.
namespace penstock::cli {

void print_problems(const config::Problems& problems);

// Prints the file's problems to standard error, and sets up the log as the file says.
[[nodiscard]] std::optional<Plan> load_for_running(const std::string& file,
                                                   const config::ReadOptions& options);
// For a command that only asks Kafka, and so needs no other secret.
[[nodiscard]] std::optional<Plan> load_for_kafka(const std::string& file);
[[nodiscard]] config::ReadOptions only_kafka();

struct LoadedFile {
  std::string file;
  // Empty if `problems` has an error.
  std::optional<Plan> plan;
  config::Problems problems;
  // What it shares with another of the files, and must not.
  std::vector<Conflict> conflicts;
};

// The pipelines among the files and folders; see `find_pipeline_files`. Prints none of their
// problems. Empty, after it has printed why, if a folder cannot be read or has no pipeline.
[[nodiscard]] std::optional<std::vector<LoadedFile>> load_files(
    const std::vector<std::string>& paths, const config::ReadOptions& options,
    ConflictFinder conflicts);
// Adds the file's conflicts to its problems.
void warn_of_conflicts(LoadedFile& loaded);
// If there is only one file, sets up the log as it says.
void configure_log(const std::vector<LoadedFile>& files);
[[nodiscard]] std::string no_pipelines_in(const std::vector<std::string>& paths);

// What `--input` names. Prints why, if it cannot be read.
[[nodiscard]] std::optional<std::ifstream> open_input(const std::string& name);

// For each sink that has one, its schema after the records that it has been tried with.
[[nodiscard]] std::string describe_schemas(const Plan& plan);

// Prints the error, and returns the status.
int report(const std::string& error, ExitStatus status = failed_while_running);

}  // namespace penstock::cli
