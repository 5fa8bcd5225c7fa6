#include "repair/replay_history.h"

#include <algorithm>
#include <ranges>

#include "base/json_report.h"
#include "base/units.h"

namespace penstock {
namespace {

// The fields that every event has, and then `details`.
std::string event(const ReplayRun& run, const char* kind, const Json& details) {
  Json json{
      {"version", replay_history_version}, {"event", kind}, {"run", run.id}, {"group", run.group},
      {"at", format_time(wall_time())},    {"by", run.by},  {"to", run.to}};
  json.update(details);
  return to_json_text(json);
}

}  // namespace

ReplayEvent reset_event(const ReplayRun& run, const OffsetReset& reset) {
  return {run.id, event(run, "reset",
                        {{"topic", reset.partition.topic},
                         {"partition", reset.partition.number},
                         {"from_offset", reset.from},
                         {"to_offset", reset.to}})};
}

ReplayEvent started_event(const ReplayRun& run) {
  Json details{{"filters", run.filters}};
  if (!run.reason.empty()) details["reason"] = run.reason;
  return {run.id, event(run, "started", details)};
}

ReplayEvent alive_event(const ReplayRun& run) {
  return {run.id, event(run, "alive", Json::object())};
}

ReplayEvent replayed_event(const ReplayRun& run, const ReplayItem& replay_item, int64_t timestamp) {
  Json details{{"id", replay_item.id},
               {"timestamp", timestamp},
               {"replays", replay_item.replays},
               {"failed_at", format_time(replay_item.failed_at)},
               {"result", replay_item.result}};
  if (!replay_item.error_type.empty()) details["error_type"] = replay_item.error_type;
  return {replay_item.id, event(run, "replayed", details)};
}

ReplayEvent finished_event(const ReplayRun& run) {
  return {run.id, event(run, "finished", {{"outcome", run.outcome}})};
}

ReplayHistory::ReplayHistory(const Plan& plan, kafka::TopicReader& reader)
    : group_(plan.source.group),
      partition_{kafka::history_topic_of(plan.dead_letter_topic.name)},
      reader_(reader),
      replayed_(plan.memory_limit / 2) {}

Result<uint64_t> ReplayHistory::catch_up() {
  if (reader_.partitions(topic()).empty()) return 0;
  const auto bounds = reader_.bounds({partition_});
  if (!bounds) return std::unexpected(bounds.error());
  const auto& [beginnings, ends] = *bounds;
  uint64_t events = 0;
  Result<bool> noted = true;
  const auto read = reader_.read({{partition_, std::max(position_, beginnings.at(partition_))}},
                                 ends, [&](const Message& message) {
                                   noted = note(message);
                                   events += noted.value_or(false) ? 1U : 0U;
                                   return noted.has_value();
                                 });
  if (!read) return std::unexpected(read.error());
  if (!noted) return std::unexpected(noted.error());
  position_ = ends.at(partition_);
  return events;
}

bool ReplayHistory::is_rewound(const Partition& partition, Offset offset, UnixMillis since) const {
  const auto found = resets_.find(partition);
  if (found == resets_.end()) return false;
  for (const OffsetReset& reset : found->second | std::views::reverse) {
    const auto [low, high] = std::minmax(reset.from, reset.to);
    if (reset.at > since && low <= offset && offset < high) return reset.to < reset.from;
  }
  return false;
}

Result<bool> ReplayHistory::note(const Message& message) {
  constexpr size_t most_runs = 10'000;
  constexpr size_t most_resets = 100;
  document_.clear();
  const NodeId root = document_.parse(message.value.value_or("")).value_or(no_node);
  if (!document_.is(root, Kind::object)) return false;
  const auto text = [&](std::string_view name) {
    return std::string{document_.field_text(root, name)};
  };
  const auto number = [&](std::string_view name) { return parse_integer(text(name)).value_or(0); };
  if (text("group") != group_) return false;
  if (number("version") != replay_history_version) {
    return fail(R"(topic "{}" has format version {}, and this Penstock knows {}; upgrade Penstock)",
                topic(), number("version"), replay_history_version);
  }
  const auto time = [&](std::string_view name) {
    return std::chrono::floor<Duration>(parse_time(text(name)).value_or(UnixMicros{}));
  };
  const std::string kind = text("event");
  if (kind == "reset") {
    const Partition partition{text("topic"), static_cast<int32_t>(number("partition"))};
    auto& resets = resets_[partition];
    if (resets.size() == most_resets) resets.pop_front();
    resets.push_back({partition, number("from_offset"), number("to_offset"), time("at")});
  }
  if (kind == "started") {
    if (runs_.size() == most_runs) runs_.pop_front();
    runs_.push_back(
        {text("run"), group_, text("by"), text("to"), text("filters"), text("at"), text("reason")});
  }
  const auto run = std::ranges::find(runs_.rbegin(), runs_.rend(), text("run"), &ReplayRun::id);
  if (kind == "finished" && run != runs_.rend()) run->outcome = text("outcome");
  if (kind != "replayed") return true;
  if (run != runs_.rend()) ++run->results[text("result")];
  const auto entry = replayed_.find_or_add(text("id"), number("timestamp"));
  if (!entry) return std::unexpected(entry.error());
  (*entry)->cover(number("replays"), time("failed_at"));
  (*entry)->is_superseded = text("result") == "superseded";
  (*entry)->is_discarded = text("result") == "discarded";
  if (text("to") == "pipeline")
    (*entry)->is_delivered = text("result") == "delivered" || text("result") == "present";
  return true;
}

}  // namespace penstock
