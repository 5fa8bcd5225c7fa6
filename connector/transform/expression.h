#pragma once

#include <optional>
#include <string>

#include "config/value.h"
#include "record/path.h"
#include "transform/sandbox.h"

namespace penstock {

// A setting's Lua expression, compiled for one sandbox. One that is only a path runs without Lua.
class Expression {
 public:
  // Reports a fault to `problems`; the expression must then not be evaluated.
  Expression(const config::Value& setting, const config::Value& params, Sandbox& sandbox,
             config::Problems& problems);

  // `no_node` for nil. `name` is what messages call the result.
  RecordResult<NodeId> evaluate(Record& record, std::string_view name) const;
  RecordResult<bool> test(Record& record) const;

  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  [[nodiscard]] std::unexpected<RecordError> in_context(const RecordError& error) const;

  Sandbox* sandbox_;
  std::string text_;
  std::string where_;
  std::optional<Path> path_;
  Sandbox::Function function_;
};

// An optional `when`.
class Condition {
 public:
  Condition(const config::Value& when, const config::Value& params, Sandbox& sandbox,
            config::Problems& problems) {
    if (when) expression_.emplace(when, params, sandbox, problems);
  }

  RecordResult<bool> holds(Record& record) const {
    return expression_ ? expression_->test(record) : true;
  }

 private:
  std::optional<Expression> expression_;
};

}  // namespace penstock
