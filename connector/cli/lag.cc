#include <cmath>
#include <thread>

#include "base/json_report.h"
#include "base/resources.h"
#include "base/text.h"
#include "base/text_table.h"
#include "checks/lag_tracker.h"
#include "cli/loading.h"
#include "cli/process_log.h"
#include "cli/watching.h"

namespace penstock::cli {
namespace {

using namespace std::chrono_literals;
using Trend = LagReport::Trend;

std::string counted(double number) {
  return (number <= -0.5 ? "-" : "") +
         format_count(static_cast<uint64_t>(std::llround(std::abs(number))));
}

std::vector<std::string> notes_on(const LagReport::Row& row) {
  std::vector<std::string> notes;
  if (row.is_hot) notes.emplace_back("hot");
  if (!row.lag.committed) notes.emplace_back("no commit");
  if (row.lag.gone() > 0)
    notes.push_back(format_count(static_cast<uint64_t>(row.lag.gone())) + " gone unread");
  if (row.lag.position > row.lag.end) notes.emplace_back("past the end");
  return notes;
}

std::string describe_trend(const LagReport& report) {
  if (report.trend == Trend::unknown || report.trend == Trend::none) return "";
  const std::string rates = fmt::format("each second, {} records arrive and {} are committed",
                                        counted(*report.arriving), counted(*report.committing));
  if (report.trend == Trend::shrinking)
    return fmt::format("It is shrinking: {}. The group will catch up in about {}.\n", rates,
                       format_span(*report.time_to_catch_up));
  return fmt::format("It is {}: {}.\n", report.trend == Trend::growing ? "growing" : "steady",
                     rates);
}

std::string to_text(const LagReport& report, const std::string& group) {
  TextTable table{{"TOPIC", ">PARTITION", ">COMMITTED", ">END", ">LAG", ">AGE", "OWNER", "NOTE"},
                  process_log().secrets()};
  std::vector<Partition> unowned;
  for (const LagReport::Row& row : report.rows) {
    const kafka::Lag& lag = row.lag;
    if (!row.owner) unowned.push_back(lag.partition);
    table.add({lag.partition.topic, std::to_string(lag.partition.number),
               lag.committed ? std::to_string(*lag.committed) : "-", std::to_string(lag.end),
               format_count(static_cast<uint64_t>(lag.records())),
               lag.records() > 0 ? format_span(lag.age) : "-",
               !row.owner ? "none"
                          : fmt::format("{} ({})",
                                        row.owner->instance_id.empty() ? row.owner->client_id
                                                                       : row.owner->instance_id,
                                        row.owner->host),
               join(notes_on(row), ", ")});
  }
  return fmt::format("{}\nGroup \"{}\" has {} and {}.\n{}{}", table.str(),
                     process_log().secrets().shown(group), count_of(report.members, "member"),
                     report.records == 0
                         ? "no lag"
                         : fmt::format("a lag of {}, the oldest {} old",
                                       count_of(static_cast<uint64_t>(report.records), "record"),
                                       format_span(report.age)),
                     describe_trend(report),
                     unowned.empty() ? "" : fmt::format("Nobody reads {}.\n", to_string(unowned)));
}

std::string to_json(const LagReport& report, const std::string& group, bool is_within_limits) {
  Json partitions = Json::array();
  for (const auto& [lag, owner, arriving, is_hot] : report.rows) {
    Json partition{{"topic", lag.partition.topic},
                   {"partition", lag.partition.number},
                   {"committed", or_null(lag.committed)},
                   {"start", lag.beginning},
                   {"end", lag.end},
                   {"lag", lag.records()},
                   {"age_seconds", in_seconds(lag.age)},
                   {"arriving_per_second", or_null(arriving)},
                   {"hot", is_hot},
                   {"owner", nullptr}};
    if (owner) {
      partition["owner"] = {{"member_id", owner->id},
                            {"client_id", owner->client_id},
                            {"instance_id", owner->instance_id},
                            {"host", owner->host}};
    }
    partitions.push_back(std::move(partition));
  }
  const auto& catch_up = report.time_to_catch_up;
  const Json json{{"time", format_time(wall_time())},
                  {"group", group},
                  {"state", report.group_state},
                  {"members", report.members},
                  {"lag", report.records},
                  {"age_seconds", in_seconds(report.age)},
                  {"trend", LagReport::trend_names.at(std::to_underlying(report.trend))},
                  {"arriving_per_second", or_null(report.arriving)},
                  {"committing_per_second", or_null(report.committing)},
                  {"catch_up_seconds", catch_up ? Json(in_seconds(*catch_up)) : Json(nullptr)},
                  {"within_limits", is_within_limits},
                  {"partitions", std::move(partitions)}};
  return to_json_text(json) + '\n';
}

struct WatchedGroup {
  const LoadedFile& loaded;
  LagTracker tracker;
  Result<> measured;
};

// `prefix` names the file in messages, if there are several.
ExitStatus show(const WatchedGroup& group, const std::string& prefix, const LagOptions& options) {
  if (!group.measured) {
    const bool goes_on = options.watches && (group.tracker.measurements() > 0 || !prefix.empty());
    process_log().write(goes_on ? LogLevel::warn : LogLevel::error,
                        prefix + group.measured.error());
    return goes_on ? done : failed_while_running;
  }
  const LagReport lags = group.tracker.report();
  const std::string& name = group.loaded.plan->source.group;
  const auto within = options.limits.check(lags);
  fmt::print("{}", options.as_json ? to_json(lags, name, within.has_value())
                                   : to_text(lags, name) + (prefix.empty() ? "" : "\n"));
  if (std::fflush(stdout) != 0) return failed_while_running;
  if (!within) process_log().error("{}{}", prefix, within.error());
  return within ? done : failed_while_running;
}

}  // namespace

int lag(const LagOptions& options) {
  auto files = load_files(options.paths, only_kafka(), ConflictFinder{false});
  if (!files) return wrong_usage;
  configure_log(*files);
  std::vector<WatchedGroup> groups;
  for (LoadedFile& loaded : *files) {
    warn_of_conflicts(loaded);
    print_problems(loaded.problems);
    if (loaded.plan) groups.push_back({loaded, LagTracker{*loaded.plan}});
  }
  if (groups.empty()) return wrong_usage;
  const bool is_probe = !options.watches && (options.limits.max_lag || options.limits.max_age);
  const Duration interval = std::min(options.interval.value_or(is_probe ? 0s : 3s), forever);
  if (options.watches && interval == 0s) return report(watch_needs_interval, wrong_usage);
  for (bool is_first = true;; is_first = false) {
    const TimePoint next = Clock::now() + interval;
    run_side_by_side(groups.size(), most_groups_at_once,
                     [&](size_t i) { groups[i].measured = groups[i].tracker.measure(); });
    const auto has_failed = [](const WatchedGroup& each) { return !each.measured; };
    const bool have_all_failed = std::ranges::all_of(groups, has_failed);
    if (options.watches || !is_first || interval == 0s || have_all_failed) {
      if (options.watches && !options.as_json && !have_all_failed) begin_screen();
      ExitStatus status = done;
      for (const WatchedGroup& group : groups)
        status = std::max(status,
                          show(group, files->size() > 1 ? group.loaded.file + ": " : "", options));
      if (status != done || !options.watches)
        return groups.size() < files->size() ? wrong_usage : status;
    }
    std::this_thread::sleep_until(next);
  }
}

}  // namespace penstock::cli
