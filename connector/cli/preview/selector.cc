#include "cli/preview/selector.h"

#include "base/json_text.h"
#include "base/text.h"

namespace penstock::cli {
namespace {

Plan with_only_filter(Plan plan, const std::string& condition, const std::string& params) {
  constexpr auto usable = config::Value::State::usable;
  StepPlan filter{.name = "--where", .section = {.text = "filter"}};
  filter.settings.action = {.where = {"--where"}, .state = usable, .text = condition};
  filter.settings.params = {.state = usable, .text = params};
  filter.settings.include_tombstones.number = 1;
  plan.steps = {filter};
  plan.look_ups.clear();
  plan.sinks.clear();
  plan.delivery.sinks.clear();
  plan.dead_letters_unrouted = false;
  return plan;
}

}  // namespace

Selector::Filter::Filter(const Plan& original, const std::string& condition,
                         const std::string& params)
    : plan(with_only_filter(original, condition, params)) {}

Selector::Selector(const Plan& plan, const RecordChoice& choice) : key_(choice.key) {
  if (key_ && plan.formats.key != Format::text && plan.formats.key != Format::bytes) {
    by_key_.emplace(plan, "key ~= nil and (key == params.key or json.encode(key) == params.key)",
                    join_json_object({{"key", json_string(*key_)}}));
  }
  if (!choice.where.empty()) by_condition_.emplace(plan, choice.where, "");
}

Result<std::unique_ptr<Selector>> Selector::create(const Plan& plan, const RecordChoice& choice) {
  auto selector = std::make_unique<Selector>(plan, choice);
  if (!selector->by_condition_) return selector;
  config::Problems problems;
  const Processor compiled{selector->by_condition_->plan, nullptr, problems};
  if (problems.has_errors()) return fail("{}", join(problems.lines(plan.log.secrets()), "; "));
  return selector;
}

Result<bool> Selector::passes(Filter& filter, const Message& message) {
  const auto processed = filter.trial->process(Chunk::of(message));
  if (!processed) return std::unexpected(processed.error());
  const auto& rejections = (*processed)->rejections;
  if (!rejections.empty() && !std::exchange(has_warned_, true)) {
    filter.plan.log.warn("{} is left out, as are others like it: {}", record_id(message, ""),
                         rejections.front().letter.error.message);
  }
  return (*processed)->counts.unrouted > 0;
}

Result<bool> Selector::matches(const Message& message) {
  if (key_ && message.key != *key_) {
    auto has_key = by_key_ ? passes(*by_key_, message) : false;
    if (!has_key.value_or(false)) return has_key;
  }
  return by_condition_ ? passes(*by_condition_, message) : true;
}

}  // namespace penstock::cli
