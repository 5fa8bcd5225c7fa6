#pragma once

#include <future>

#include "pipeline/plan.h"

namespace penstock::cli {

// Reads one pipeline file, again and again, in a process that must not hang on it. Used by one
// thread.
class PlanLoader {
 public:
  PlanLoader(std::string file, Logger log) : file_(std::move(file)), log_(std::move(log)) {}

  struct Loaded {
    Result<std::shared_ptr<const Plan>> plan;
    // Errors if there is no plan, and otherwise warnings.
    std::vector<std::string> problems;
  };

  // Waits for `patience`, but at least five seconds.
  [[nodiscard]] Loaded load(Duration patience);
  void log_problems(const Loaded& loaded) const;

 private:
  const std::string file_;
  const Logger log_;
  // Of the loads that were given up while their files were read.
  std::vector<std::future<Loaded>> hung_loads_;
};

}  // namespace penstock::cli
