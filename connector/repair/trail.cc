#include "repair/trail.h"

#include <algorithm>

#include "base/json_text.h"
#include "base/units.h"

namespace penstock {
namespace {

JsonObject event(const ReplayRun& run, const char* kind) {
  return JsonObject{}
      .number("version", trail_version)
      .text("event", kind)
      .text("run", run.id)
      .text("group", run.group)
      .text("at", format_time(wall_time()))
      .text("by", run.by)
      .text("to", run.to);
}

}  // namespace

Receipt started_event(const ReplayRun& run) {
  return {run.id, event(run, "started").text("filters", run.filters).str()};
}

Receipt alive_event(const ReplayRun& run) { return {run.id, event(run, "alive").str()}; }

Receipt replayed_event(const ReplayRun& run, const Errand& errand, int64_t timestamp) {
  JsonObject json = event(run, "replayed");
  json.text("id", errand.id)
      .number("timestamp", timestamp)
      .number("replays", errand.replays)
      .text("failed_at", format_time(errand.failed_at))
      .text("result", errand.result);
  if (!errand.error_type.empty()) json.text("error_type", errand.error_type);
  return {errand.id, json.str()};
}

Receipt finished_event(const ReplayRun& run) {
  return {run.id, event(run, "finished").redacted("outcome", run.outcome).str()};
}

Trail::Trail(const Plan& plan, kafka::Browser& browser)
    : group_(plan.source.group),
      partition_{kafka::trail_topic_of(plan.dead_letter_topic.name)},
      browser_(browser),
      replayed_(plan.memory_limit / 2) {}

Result<uint64_t> Trail::catch_up() {
  if (browser_.partitions(topic()).empty()) return 0;
  const auto bounds = browser_.bounds({partition_});
  if (!bounds) return std::unexpected(bounds.error());
  const auto& [beginnings, ends] = *bounds;
  uint64_t events = 0;
  Result<bool> noted = true;
  const auto read = browser_.read({{partition_, std::max(position_, beginnings.at(partition_))}},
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

Result<bool> Trail::note(const Message& message) {
  constexpr size_t most_runs = 10'000;
  document_.clear();
  const NodeId root = document_.parse(message.value.value_or("")).value_or(no_node);
  if (!document_.is(root, Kind::object)) return false;
  const auto text = [&](std::string_view name) {
    return std::string{document_.field_text(root, name)};
  };
  const auto number = [&](std::string_view name) { return parse_integer(text(name)).value_or(0); };
  if (text("group") != group_) return false;
  if (number("version") != trail_version) {
    return fail(R"(topic "{}" has format version {}, and this Penstock knows {}; upgrade it)",
                topic(), number("version"), trail_version);
  }
  const std::string kind = text("event");
  if (kind == "started") {
    if (runs_.size() == most_runs) runs_.pop_front();
    runs_.push_back({text("run"), group_, text("by"), text("to"), text("filters"), text("at")});
  }
  const auto run = std::ranges::find(runs_.rbegin(), runs_.rend(), text("run"), &ReplayRun::id);
  if (kind == "finished" && run != runs_.rend()) run->outcome = text("outcome");
  if (kind != "replayed") return true;
  if (run != runs_.rend()) ++run->results[text("result")];
  const auto entry = replayed_.find_or_add(text("id"), number("timestamp"));
  if (!entry) return std::unexpected(entry.error());
  (*entry)->cover(number("replays"), std::chrono::floor<Duration>(
                                         parse_time(text("failed_at")).value_or(UnixMicros{})));
  return true;
}

}  // namespace penstock
