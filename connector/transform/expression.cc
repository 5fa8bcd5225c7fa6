#include "transform/expression.h"

#include "base/text.h"

namespace penstock {

Expression::Expression(const config::Value& setting, const config::Value& params, Sandbox& sandbox,
                       config::Problems& problems)
    : sandbox_(&sandbox),
      text_(trim(setting.text)),
      where_(to_string(setting.where)),
      path_(Path::parse(text_)) {
  if (path_ || !setting) return;
  if (auto function = sandbox.compile_expression(text_, params.text)) {
    function_ = std::move(*function);
  } else {
    problems.error(setting.where, "{}", function.error());
  }
}

RecordResult<NodeId> Expression::evaluate(Record& record, std::string_view name) const {
  if (path_) return path_->get(sandbox_->document(), record);
  const auto node = sandbox_->evaluate(function_, record, name);
  return node ? node : in_context(node.error());
}

RecordResult<bool> Expression::test(Record& record) const {
  if (path_) return sandbox_->document().is_true(path_->get(sandbox_->document(), record));
  const auto holds = sandbox_->test(function_, record);
  return holds ? holds : in_context(holds.error());
}

std::unexpected<RecordError> Expression::in_context(const RecordError& error) const {
  return refuse(error.type, fmt::format("{}: {}", where_, error.message));
}

}  // namespace penstock
