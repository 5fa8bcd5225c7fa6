#include "admin/status_report.h"

#include "base/json_text.h"
#include "base/secrets.h"

namespace penstock::admin {
namespace {

using List = std::vector<std::string>;

uint64_t letters_from(const Totals& totals, Stage stage, const std::string& component) {
  uint64_t count = 0;
  for (const auto& [cause, letters] : totals.dead_letters)
    count += cause.stage == stage && cause.component == component ? letters : 0;
  return count;
}

// Adds how the destination fares.
JsonObject& add_traffic(JsonObject& json, const Status& status, const SinkPolicy* policy) {
  const Destination destination = Destination::of(policy);
  const auto found = status.totals.traffic.find(destination);
  const Traffic traffic = found != status.totals.traffic.end() ? found->second : Traffic{};
  const auto outage = status.outages.find(destination);
  return json.number("writes", traffic.writes.count)
      .number("write_seconds", traffic.writes.sum)
      .number("retries", traffic.retries)
      .json("outage", outage == status.outages.end()
                          ? "null"
                          : JsonObject{}
                                .number("seconds", in_seconds(Clock::now() - outage->second.since))
                                .text("message", secrets::shown(outage->second.message))
                                .str());
}

std::string source_of(const Status& status) {
  const Plan& plan = *status.plan;
  JsonObject registry;
  if (plan.registry) add_traffic(registry, status, &plan.services[*plan.registry].policy);
  return JsonObject{}
      .texts("topics", plan.source.topics)
      .text("group", plan.source.group)
      .number("dead_letters", letters_from(status.totals, Stage::decode, "source"))
      .json("registry", plan.registry ? registry.str() : "null")
      .str();
}

List steps_of(const Status& status) {
  const Plan& plan = *status.plan;
  List steps;
  for (size_t i = 0; i < plan.steps.size(); ++i) {
    JsonObject json;
    json.text("name", plan.steps[i].name)
        .text("kind", plan.steps[i].settings.text)
        .number("dead_letters", letters_from(status.totals, Stage::transform, plan.steps[i].name));
    if (const auto look_up = plan.look_ups.find(i); look_up != plan.look_ups.end())
      add_traffic(json, status, &plan.services[look_up->second.service].policy);
    steps.push_back(json.str());
  }
  return steps;
}

List sinks_of(const Status& status) {
  List sinks;
  for (size_t i = 0; i < status.plan->sinks.size(); ++i) {
    const SinkPolicy& policy = status.plan->delivery.sinks[i];
    const auto delivered = status.totals.delivered.find(policy.name);
    JsonObject json;
    json.text("name", policy.name)
        .text("type", status.plan->sinks[i].settings.text)
        .number("delivered", delivered != status.totals.delivered.end() ? delivered->second : 0)
        .number("dead_letters", letters_from(status.totals, Stage::sink, policy.name));
    sinks.push_back(add_traffic(json, status, &policy).str());
  }
  return sinks;
}

std::string dead_letters_of(const Status& status) {
  if (!status.plan->delivery.dead_letters_enabled) return "null";
  JsonObject by_type;
  for (const auto& [type, count] : status.totals.dead_letters_by_type())
    by_type.number(type, count);
  JsonObject json;
  json.text("topic", status.plan->dead_letter_topic.name)
      .number("count", status.totals.dead_letter_count())
      .json("by_type", by_type.str());
  return add_traffic(json, status, nullptr).str();
}

List partitions_of(const View& view) {
  List partitions;
  for (const auto& [partition, is_paused] : view.status.partitions) {
    JsonObject json;
    json.text("topic", partition.topic)
        .number("partition", partition.number)
        .flag("paused", is_paused);
    if (const kafka::Lag* lag = view.lag_of(partition)) {
      json.number("committed", lag->committed)
          .number("end", lag->end)
          .number("lag", lag->records())
          .number("age_seconds", in_seconds(lag->age));
    }
    partitions.push_back(json.str());
  }
  return partitions;
}

List history_of(const View& view) {
  List points;
  for (const LagPoint& point : view.history) {
    points.push_back(JsonObject{}
                         .text("time", format_time(point.at))
                         .number("lag", point.records)
                         .number("age_seconds", in_seconds(point.age))
                         .str());
  }
  return points;
}

List latest_errors() {
  List errors;
  for (const log::Line& line : log::latest_problems()) {
    errors.push_back(JsonObject{}
                         .text("time", format_time(line.time))
                         .text("level", line.level == log::Level::error ? "error" : "warning")
                         .text("message", line.message)
                         .str());
  }
  return errors;
}

}  // namespace

std::string to_json(const View& view) {
  constexpr std::array phases{"starting", "running", "reloading", "stopping"};
  const Status& status = view.status;
  const Totals& totals = status.totals;
  return JsonObject{}
      .text("pipeline", status.plan->name)
      .text("version", PENSTOCK_VERSION)
      .text("state", phases.at(std::to_underlying(status.phase)))
      .flag("ready", view.why_unready().empty())
      .number("uptime_seconds",
              in_seconds(wall_time() - view.started_at - (Clock::now() - status.taken_at)))
      .json("records", JsonObject{}
                           .number("read", totals.records.read)
                           .number("dropped", totals.records.dropped)
                           .number("unrouted", totals.records.unrouted)
                           .number("tombstones_skipped", totals.records.skipped_tombstones)
                           .str())
      .json("source", source_of(status))
      .list("steps", steps_of(status))
      .list("sinks", sinks_of(status))
      .json("dead_letters", dead_letters_of(status))
      .list("partitions", partitions_of(view))
      .list("lag_history", history_of(view))
      .number("rebalances", totals.rebalances.count)
      .number("failed_commits", totals.failed_commits)
      .number("offset_resets", totals.offset_resets)
      .number("reloads", totals.reloads)
      .number("refused_reloads", totals.refused_reloads)
      .number("buffered_bytes", status.buffered_bytes)
      .number("memory_limit_bytes", status.plan->memory_limit)
      .list("errors", latest_errors())
      .str();
}

}  // namespace penstock::admin
