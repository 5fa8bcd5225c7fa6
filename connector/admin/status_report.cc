#include "admin/status_report.h"

#include "base/json_report.h"
#include "base/secrets.h"

namespace penstock::admin {
namespace {

uint64_t letters_from(const Totals& totals, Stage stage, const std::string& component) {
  uint64_t count = 0;
  for (const auto& [cause, letters] : totals.dead_letters)
    count += cause.stage == stage && cause.component == component ? letters : 0;
  return count;
}

// The writes, retries and outage of a sink or a service. A null `policy` is the dead-letter topic.
Json traffic_of(const Status& status, const SinkPolicy* policy) {
  const Destination destination = Destination::of(policy);
  const auto found = status.totals.traffic.find(destination);
  const Traffic traffic = found != status.totals.traffic.end() ? found->second : Traffic{};
  Json json{{"writes", traffic.writes.count},
            {"write_seconds", traffic.writes.sum},
            {"retries", traffic.retries},
            {"outage", nullptr}};
  if (const auto outage = status.outages.find(destination); outage != status.outages.end()) {
    json["outage"] = {{"seconds", in_seconds(Clock::now() - outage->second.since)},
                      {"message", status.plan->log.secrets().shown(outage->second.message)}};
  }
  return json;
}

Json source_of(const Status& status) {
  const Plan& plan = *status.plan;
  return {{"topics", plan.source.topics},
          {"group", plan.source.group},
          {"dead_letters", letters_from(status.totals, Stage::decode, "source")},
          {"registry", plan.registry ? traffic_of(status, &plan.services[*plan.registry].policy)
                                     : Json(nullptr)}};
}

Json steps_of(const Status& status) {
  const Plan& plan = *status.plan;
  Json steps = Json::array();
  for (size_t i = 0; i < plan.steps.size(); ++i) {
    Json step{{"name", plan.steps[i].name},
              {"kind", plan.steps[i].kind()},
              {"dead_letters", letters_from(status.totals, Stage::transform, plan.steps[i].name)}};
    if (const auto look_up = plan.look_ups.find(i); look_up != plan.look_ups.end())
      step.update(traffic_of(status, &plan.services[look_up->second.service].policy));
    steps.push_back(std::move(step));
  }
  return steps;
}

Json table_of(const TableTotals& table) {
  const auto age_of = [](const std::optional<UnixMillis>& time) {
    return time ? Json(in_seconds(std::max(wall_time() - *time, Duration{0}))) : Json(nullptr);
  };
  return {{"commits", table.commits},
          {"conflicts", table.conflicts},
          {"files", table.data_files},
          {"commit_age_seconds", age_of(table.last_commit)},
          {"record_age_seconds", age_of(table.newest_record)}};
}

Json sinks_of(const Status& status) {
  Json sinks = Json::array();
  for (size_t i = 0; i < status.plan->sinks.size(); ++i) {
    const SinkPolicy& policy = status.plan->delivery.sinks[i];
    const auto delivered = status.totals.delivered.find(policy.name);
    Json sink{{"name", policy.name},
              {"type", *status.plan->sinks[i].common.type_name},
              {"delivered", delivered != status.totals.delivered.end() ? delivered->second : 0},
              {"dead_letters", letters_from(status.totals, Stage::sink, policy.name)}};
    sink.update(traffic_of(status, &policy));
    if (const auto table = status.totals.tables.find(policy.name);
        table != status.totals.tables.end())
      sink["table"] = table_of(table->second);
    sinks.push_back(std::move(sink));
  }
  return sinks;
}

Json dead_letters_of(const Status& status) {
  if (!status.plan->delivery.dead_letters_enabled) return nullptr;
  Json json{{"topic", status.plan->dead_letter_topic.name},
            {"count", status.totals.dead_letter_count()},
            {"by_type", status.totals.dead_letters_by_type()}};
  json.update(traffic_of(status, nullptr));
  return json;
}

Json partitions_of(const View& view) {
  Json partitions = Json::array();
  for (const auto& [partition, is_paused] : view.status.partitions) {
    Json json{{"topic", partition.topic}, {"partition", partition.number}, {"paused", is_paused}};
    if (const kafka::Lag* lag = view.lag_of(partition)) {
      json.update({{"committed", or_null(lag->committed)},
                   {"end", lag->end},
                   {"lag", lag->records()},
                   {"age_seconds", in_seconds(lag->age)}});
    }
    partitions.push_back(std::move(json));
  }
  return partitions;
}

Json history_of(const View& view) {
  Json points = Json::array();
  for (const LagPoint& point : view.history) {
    points.push_back({{"time", format_time(point.at)},
                      {"lag", point.records},
                      {"age_seconds", in_seconds(point.age)}});
  }
  return points;
}

Json latest_errors(const Logger& log) {
  Json errors = Json::array();
  for (const LogLine& line : log.latest_problems()) {
    errors.push_back({{"time", format_time(line.time)},
                      {"level", line.level == LogLevel::error ? "error" : "warning"},
                      {"message", line.message}});
  }
  return errors;
}

const char* condition_of(const View& view) {
  constexpr std::array names{"stopped",  "stuck",    "restarting", "rejecting", "outage",
                             "starting", "stopping", "reloading",  "running"};
  return names.at(std::to_underlying(view.condition()));
}

Json problem_of(const View& view) {
  const std::string problem = view.problem();
  return problem.empty() ? Json(nullptr) : Json(view.status.plan->log.secrets().shown(problem));
}

double uptime_of(const Status& status) {
  return in_seconds(wall_time() - status.started_at - (Clock::now() - status.taken_at));
}

Json summary_of(const View& view) {
  const Status& status = view.status;
  const bool has_lag = !view.history.empty();
  return {{"pipeline", status.plan->name},
          {"url", view.relative_url()},
          {"condition", condition_of(view)},
          {"problem", problem_of(view)},
          {"topics", status.plan->source.topics},
          {"group", status.plan->source.group},
          {"partitions", status.partitions.size()},
          {"uptime_seconds", uptime_of(status)},
          {"read", status.totals.records.read},
          {"dead_letters", status.totals.dead_letter_count()},
          {"lag", has_lag ? Json(view.history.back().records) : Json(nullptr)},
          {"age_seconds", has_lag ? Json(in_seconds(view.history.back().age)) : Json(nullptr)},
          {"restarts", status.restarts}};
}

}  // namespace

std::string to_overview_json(std::span<const View> views) {
  // Not by the figures themselves, or the rows would never stand still.
  std::multimap<std::tuple<View::Condition, bool, bool, std::string_view>, const View*> ranked;
  for (const View& view : views) {
    const bool is_behind =
        !view.history.empty() && view.history.back().age >= std::chrono::minutes{1};
    ranked.emplace(std::tuple{view.condition(), !is_behind, view.status.totals.dead_letters.empty(),
                              std::string_view{view.status.plan->name}},
                   &view);
  }
  Json pipelines = Json::array();
  for (const auto& [rank, view] : ranked) pipelines.push_back(summary_of(*view));
  return to_json_text({{"version", PENSTOCK_VERSION}, {"pipelines", std::move(pipelines)}});
}

std::string to_json(const View& view) {
  constexpr std::array phases{"starting", "running",    "reloading",
                              "stopping", "restarting", "stopped"};
  const Status& status = view.status;
  const Totals& totals = status.totals;
  return to_json_text({{"pipeline", status.plan->name},
                       {"version", PENSTOCK_VERSION},
                       {"state", phases.at(std::to_underlying(status.phase))},
                       {"ready", view.why_unready().empty()},
                       {"condition", condition_of(view)},
                       {"problem", problem_of(view)},
                       {"uptime_seconds", uptime_of(status)},
                       {"restarts", status.restarts},
                       {"rejected_in_a_row", status.rejected_in_a_row},
                       {"records",
                        {{"read", totals.records.read},
                         {"dropped", totals.records.dropped},
                         {"unrouted", totals.records.unrouted},
                         {"tombstones_skipped", totals.records.skipped_tombstones}}},
                       {"source", source_of(status)},
                       {"steps", steps_of(status)},
                       {"sinks", sinks_of(status)},
                       {"dead_letters", dead_letters_of(status)},
                       {"partitions", partitions_of(view)},
                       {"lag_history", history_of(view)},
                       {"rebalances", totals.rebalances.count},
                       {"failed_commits", totals.failed_commits},
                       {"offset_resets", totals.offset_resets},
                       {"reloads", totals.reloads},
                       {"refused_reloads", totals.refused_reloads},
                       {"buffered_bytes", status.buffered_bytes},
                       {"memory_limit_bytes", status.plan->memory_limit},
                       {"errors", latest_errors(status.plan->log)}});
}

}  // namespace penstock::admin
