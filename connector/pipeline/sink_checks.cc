#include "pipeline/sink_checks.h"

#include "kafka/subscription.h"

namespace penstock {
namespace {

using config::Problems;
using config::Value;

void check_checkpoints(const Value& settings, const SinkPolicy& policy, Problems& problems) {
  const char* feature =
      settings["delivery"].is("exactly_once") ? "delivery: exactly_once" : R"("dir")";
  if (policy.order != Order::partition)
    problems.error(settings["order"].where, R"({} needs order: partition; remove "order")",
                   feature);
  if (policy.retry.dead_letter_after_outage) {
    problems.error(settings.where,
                   "with {} no offset moves while the sink is down, so after_outage: dead_letter "
                   "cannot work; give this sink retry: {{after_outage: stop}}",
                   feature);
  }
}

void check_transactions(const Plan& plan, const Value& settings, const Value& file,
                        Problems& problems) {
  if (file["sinks"].children.size() > 1) {
    problems.error(
        settings["delivery"].where,
        "a Kafka sink with exactly_once commits the group's offsets itself, so it must be "
        "the only sink; move the others to a pipeline of their own");
  }
  if (settings["brokers"] && file["source"]["brokers"] &&
      settings["brokers"].texts() != file["source"]["brokers"].texts()) {
    problems.error(
        settings["brokers"].where,
        R"(a transaction stays within the source's cluster; remove "brokers", or use at_least_once)");
  }
  if (const auto level = plan.source.connection.find("isolation.level");
      level != plan.source.connection.end() && level->second != "read_committed") {
    problems.error(file["source"]["properties"]["isolation.level"].where,
                   "a Kafka sink with exactly_once needs read_committed; remove this property");
  }
}

void check_for_loop(const Plan& plan, const SinkPlan& sink, Problems& problems) {
  kafka::Subscription subscription{plan.source.topics, plan.source.excluded_topic};
  if (!subscription.update({{sink.sink.output_topic, 1}})) return;
  problems.error(
      sink.settings["topic"].where,
      R"(the pipeline reads "{}" too, so its records would go round for ever; write to another topic)",
      sink.sink.output_topic);
}

}  // namespace

void check_sinks(const Plan& plan, const Value& file, Problems& problems) {
  for (size_t i = 0; i < plan.sinks.size(); ++i) {
    const auto& [settings, sink] = plan.sinks[i];
    if (plan.delivery.sinks[i].has_checkpoints)
      check_checkpoints(settings, plan.delivery.sinks[i], problems);
    if (sink.commits_offsets) check_transactions(plan, settings, file, problems);
    if (!sink.output_topic.empty()) check_for_loop(plan, plan.sinks[i], problems);
  }
}

}  // namespace penstock
