#pragma once

#include <filesystem>
#include <span>
#include <vector>

#include "base/result.h"

// Which files are pipelines.
namespace penstock {

// By its name: `orders.test.yaml` has the cases of `orders.yaml`.
[[nodiscard]] inline bool is_case_file(const std::filesystem::path& file) {
  return file.stem().extension() == ".test";
}

[[nodiscard]] inline std::filesystem::path case_file_of(const std::filesystem::path& pipeline) {
  return std::filesystem::path{pipeline}.replace_extension(".test") += pipeline.extension();
}

[[nodiscard]] bool is_folder(const std::filesystem::path& path);

// Whether the arguments of a command are a folder or several paths, and not one file.
[[nodiscard]] bool names_many(std::span<const std::string> paths);

// The pipeline files among `paths`, each once. A folder stands for the `.yaml` and `.yml` files in
// it that are not hidden, by name. Among many, test cases and included files are left out. Fails if
// a folder cannot be read, or has over a thousand such files.
[[nodiscard]] Result<std::vector<std::filesystem::path>> find_pipeline_files(
    std::span<const std::string> paths);

}  // namespace penstock
