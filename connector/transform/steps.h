#pragma once

#include <functional>
#include <string>
#include <vector>

#include "config/setting.h"
#include "transform/expression.h"

namespace penstock {

// The `transforms` key. `look_up` describes the `http` step, which the pipeline runs itself.
[[nodiscard]] config::Option transforms_option(config::Option look_up);

// Reports a text that is not the path of something that a step may change.
[[nodiscard]] std::optional<Path> writable_path(std::string_view text, const config::Where& where,
                                                config::Problems& problems);

// The `params` key of steps and sinks.
[[nodiscard]] config::Option params_option();

// The keys of one step.
struct StepSettings {
  // `kind` is the key that chooses the kind of step.
  void declare(config::Binder& bind, const config::Option& kind);

  // The value of that key, such as the condition of a `filter`.
  config::Value action;
  config::Setting<std::string> name;
  config::Value when;
  config::Value params;
  config::Setting<bool> include_tombstones;
};

// A step as the pipeline file gives it. Its script is read once, so that all workers run the same.
struct StepPlan {
  // The key that chooses it, such as `filter`.
  [[nodiscard]] const std::string& kind() const { return section.text; }

  std::string name;
  config::Value section;
  StepSettings settings;
  std::optional<ScriptSource> script;
};

[[nodiscard]] std::vector<StepPlan> plan_steps(const config::Value& transforms,
                                               config::Problems& problems);

// A step compiled for one sandbox.
class Step {
 public:
  using Action = std::function<RecordResult<>(Record&, std::vector<Record>& out)>;

  // Reports faults to `problems`; the step must then not be applied.
  Step(const StepPlan& plan, Sandbox& sandbox, config::Problems& problems);

  [[nodiscard]] bool includes_tombstones() const { return includes_tombstones_; }
  // Checks the step's `when` and `include_tombstones`.
  RecordResult<bool> applies_to(Record& record) const;

  // Not for a look-up. Appends what becomes of the record: itself, its parts, or nothing if it is
  // dropped or fails. Returns false if the step does not apply to the record, which then passes
  // untouched.
  RecordResult<bool> apply(Record& record, std::vector<Record>& out) const;

 private:
  bool includes_tombstones_;
  Condition when_;
  Action action_;
};

}  // namespace penstock
