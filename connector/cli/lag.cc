#include <unistd.h>

#include <cmath>
#include <deque>
#include <thread>

#include "base/json_report.h"
#include "base/text.h"
#include "base/text_table.h"
#include "checks/lag_report.h"
#include "cli/loading.h"
#include "cli/process_log.h"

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
  constexpr std::array trends{"unknown", "none", "steady", "growing", "shrinking"};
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
                  {"trend", trends.at(std::to_underlying(report.trend))},
                  {"arriving_per_second", or_null(report.arriving)},
                  {"committing_per_second", or_null(report.committing)},
                  {"catch_up_seconds", catch_up ? Json(in_seconds(*catch_up)) : Json(nullptr)},
                  {"within_limits", is_within_limits},
                  {"partitions", std::move(partitions)}};
  return to_json_text(json) + '\n';
}

Result<> check_limits(const LagReport& report, const LagOptions& options) {
  if (options.max_lag && report.records > *options.max_lag)
    return fail("the lag is {}, above --max-lag {}", report.records, *options.max_lag);
  if (options.max_age && report.age > *options.max_age)
    return fail("the oldest record is {} old, above --max-age {}", format_span(report.age),
                format_duration(*options.max_age));
  return {};
}

int show(const std::deque<LagSample>& samples, const Plan& plan, const LagOptions& options) {
  constexpr const char* clear_screen = "\x1b[H\x1b[2J";
  const LagReport lags{samples.back(), samples.size() > 1 ? &samples.front() : nullptr,
                       plan.commit_interval};
  const auto within = check_limits(lags, options);
  if (options.watches && !options.as_json)
    fmt::print("{}{}\n", isatty(STDOUT_FILENO) == 1 ? clear_screen : "\n",
               format_time(wall_time()));
  fmt::print("{}", options.as_json ? to_json(lags, plan.source.group, within.has_value())
                                   : to_text(lags, plan.source.group));
  if (std::fflush(stdout) != 0) return failed_while_running;
  return within ? done : report(within.error());
}

}  // namespace

int lag(const LagOptions& options) {
  constexpr size_t samples_in_trend = 10;
  const auto plan = load_for_kafka(options.file);
  if (!plan) return wrong_usage;
  const bool is_probe = !options.watches && (options.max_lag || options.max_age);
  const Duration interval = std::min(options.interval.value_or(is_probe ? 0s : 3s), forever);
  if (options.watches && interval == 0s)
    return report("--watch needs an --interval above 0", wrong_usage);
  const auto reader = kafka::TopicReader::open(plan->source);
  if (!reader) return report(reader.error());
  std::deque<LagSample> samples;
  for (;;) {
    const TimePoint next = Clock::now() + interval;
    const auto known = samples.empty() ? Result<>{} : (*reader)->refresh();
    auto sample = known ? LagSample::take(**reader) : std::unexpected(known.error());
    if (!sample && (!options.watches || samples.empty())) return report(sample.error());
    if (sample) {
      samples.push_back(std::move(*sample));
      if (samples.size() > samples_in_trend) samples.pop_front();
      if (options.watches || samples.size() > 1 || interval == 0s) {
        if (const int status = show(samples, *plan, options); status != done || !options.watches)
          return status;
      }
    } else {
      process_log().warn("{}", sample.error());
    }
    std::this_thread::sleep_until(next);
  }
}

}  // namespace penstock::cli
