#include "checks/lag_report.h"

#include <algorithm>
#include <cmath>

namespace penstock {
namespace {

using Row = LagReport::Row;

// A partition that measures less than `least` is never hot, since small numbers differ by chance.
void mark_hot(std::vector<Row>& rows, double least, double (*measure)(const Row&)) {
  std::map<std::string, std::pair<double, double>> sums_and_counts;
  for (const Row& row : rows) {
    auto& [sum, count] = sums_and_counts[row.lag.partition.topic];
    sum += measure(row);
    ++count;
  }
  for (Row& row : rows) {
    const auto [sum, count] = sums_and_counts[row.lag.partition.topic];
    const double own = measure(row);
    row.is_hot |= count > 1 && own >= least && own > 3 * (sum - own) / (count - 1);
  }
}

}  // namespace

Result<LagSample> LagSample::take(kafka::TopicReader& reader) {
  const auto partitions = reader.partitions();
  if (!partitions) return std::unexpected(partitions.error());
  const TimePoint at = Clock::now();
  auto lags = kafka::measure_lag(reader, *partitions);
  if (!lags) return std::unexpected(lags.error());
  auto group = reader.admin().describe_group(reader.source().group);
  if (!group) return std::unexpected(group.error());
  return LagSample{at, std::move(*lags), std::move(*group)};
}

LagReport::LagReport(const LagSample& latest, const LagSample* earlier, Duration commit_interval)
    : group_state(latest.group.state),
      members(latest.group.members.size()),
      records(kafka::total_records(latest.lags)),
      age(kafka::highest_age(latest.lags)) {
  const double seconds = earlier != nullptr ? in_seconds(latest.at - earlier->at) : 0;
  double in = 0;
  double out = 0;
  for (const kafka::Lag& lag : latest.lags) {
    Row& row = rows.emplace_back(Row{lag});
    if (const auto* owner = latest.group.owner_of(lag.partition))
      row.owner = {owner->id, owner->client_id, owner->instance_id, owner->host};
    if (earlier == nullptr) continue;
    const auto before =
        std::ranges::lower_bound(earlier->lags, lag.partition, {}, &kafka::Lag::partition);
    if (before == earlier->lags.end() || before->partition != lag.partition) continue;
    row.arriving = static_cast<double>(lag.end - before->end) / seconds;
    in += *row.arriving;
    out += static_cast<double>(lag.position - before->position) / seconds;
  }
  mark_hot(rows, 1000, [](const Row& row) { return static_cast<double>(row.lag.records()); });
  mark_hot(rows, 20, [](const Row& row) { return row.arriving.value_or(0); });
  if (earlier != nullptr) {
    arriving = in;
    committing = out;
    // Even a member that keeps up lags by up to one commit interval, so a change of that size is no
    // trend.
    const double swing = std::max(std::min(in, out), 0.0) * in_seconds(commit_interval) / seconds;
    trend = std::abs(in - out) <= swing ? Trend::steady
            : in > out                  ? Trend::growing
                                        : Trend::shrinking;
  }
  if (records == 0) {
    trend = Trend::none;
    time_to_catch_up = Duration{0};
  } else if (trend == Trend::shrinking) {
    time_to_catch_up = Duration{std::llround(1000 * static_cast<double>(records) / (out - in))};
  }
}

}  // namespace penstock
