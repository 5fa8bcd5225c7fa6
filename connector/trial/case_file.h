#pragma once

#include <filesystem>
#include <optional>

#include "config/setting.h"
#include "pipeline/pipeline_files.h"
#include "pipeline/plan.h"

// The file of a pipeline's test cases.
namespace penstock {

struct CaseInput {
  void declare(config::Binder& bind);

  config::Value value;
  config::Value key;
  config::Value headers;
  config::Setting<std::string> topic;
  config::Setting<int32_t> partition;
  config::Setting<Offset> offset;
  config::Setting<std::string> timestamp;
};

// The reply that a look-up gets in a case.
struct CaseAnswer {
  void declare(config::Binder& bind);

  config::Setting<std::string> url;
  config::Setting<std::string> step;
  config::Setting<int> status;
  config::Value body;
};

struct CaseExpectation {
  void declare(config::Binder& bind);

  config::Value sinks;
  config::Value to;
  config::Setting<bool> dropped;
  config::Setting<std::string> dead_letter;
  config::Setting<std::string> message;
};

struct TestCase {
  void declare(config::Binder& bind);

  config::Where where;
  config::Setting<std::string> name;
  config::Section<CaseInput> input;
  // A list of `CaseAnswer`.
  config::Value answers;
  config::Section<CaseExpectation> expect;
};

[[nodiscard]] config::Option case_file_schema();

// The `tests` of the file, checked against the pipeline. Empty if `problems` has an error.
[[nodiscard]] std::optional<std::vector<TestCase>> load_cases(const std::filesystem::path& file,
                                                              const Plan& plan,
                                                              config::Problems& problems);

// The same for the text of a file that need not exist yet.
[[nodiscard]] std::optional<std::vector<TestCase>> parse_cases(const std::string& text,
                                                               const std::filesystem::path& file,
                                                               const Plan& plan,
                                                               config::Problems& problems);

// For cases whose expectations are to be rewritten, and so may be missing or name a sink that is
// gone.
[[nodiscard]] std::optional<std::vector<TestCase>> read_outdated_cases(const config::Yaml& yaml,
                                                                       const Plan& plan,
                                                                       config::Problems& problems);

// Reports an `expect` that says nothing, or does not fit the pipeline.
void check_case(const TestCase& test, const Plan& plan, config::Problems& problems);

// The record that a case's `input` describes.
[[nodiscard]] std::shared_ptr<const Chunk> input_record(const CaseInput& input, const Plan& plan);

// The bytes that some YAML stands for: a string is itself, null is none, and the rest is its JSON.
[[nodiscard]] std::optional<std::string> bytes_of(const config::Value& data);

}  // namespace penstock
