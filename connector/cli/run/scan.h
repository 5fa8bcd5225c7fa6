#pragma once

#include "cli/run/supervised_pipeline.h"

namespace penstock::cli {

using Pipelines = std::vector<std::shared_ptr<SupervisedPipeline>>;

// What one pipeline's file holds now.
struct ScannedFile {
  std::shared_ptr<SupervisedPipeline> pipeline;
  // The plan to run, or why the file cannot be used.
  Result<std::shared_ptr<const Plan>> plan;
};

// Reads the pipelines' files, logs their problems, and changes no pipeline. Of two that conflict,
// one that is running that way already is kept. Otherwise both are refused, since the wrong one
// would take the other's records.
[[nodiscard]] std::vector<ScannedFile> scan_files(const Pipelines& pipelines);

}  // namespace penstock::cli
