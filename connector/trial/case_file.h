#pragma once

#include <filesystem>
#include <optional>

#include "config/option.h"
#include "pipeline/plan.h"

// The file of a pipeline's test cases.
namespace penstock {

// By its name: `orders.test.yaml` has the cases of `orders.yaml`.
[[nodiscard]] inline bool is_case_file(const std::filesystem::path& file) {
  return file.stem().extension() == ".test";
}

[[nodiscard]] inline std::filesystem::path case_file_of(const std::filesystem::path& pipeline) {
  return std::filesystem::path{pipeline}.replace_extension(".test") += pipeline.extension();
}

[[nodiscard]] config::Option case_file_schema();

// The `tests` of the file, checked against the pipeline. Empty if `problems` has an error.
[[nodiscard]] std::optional<config::Value> load_cases(const std::filesystem::path& file,
                                                      const Plan& plan, config::Problems& problems);

// The same for the text of a file that need not exist yet.
[[nodiscard]] std::optional<config::Value> parse_cases(const std::string& text,
                                                       const std::filesystem::path& file,
                                                       const Plan& plan,
                                                       config::Problems& problems);

// The record that a case's `input` describes.
[[nodiscard]] std::shared_ptr<const Chunk> input_record(const config::Value& input,
                                                        const Plan& plan);

// The bytes that some YAML stands for: a string is itself, null is none, and the rest is its JSON.
[[nodiscard]] std::optional<std::string> bytes_of(const config::Value& data);

}  // namespace penstock
