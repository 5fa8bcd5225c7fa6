#include "runtime/totals.h"

#include "base/text.h"
#include "base/units.h"

namespace penstock {

void Histogram::observe(Clock::duration time) {
  const double seconds = in_seconds(time);
  for (size_t i = 0; i < bounds.size(); ++i) counts.at(i) += seconds <= bounds.at(i) ? 1U : 0U;
  ++count;
  sum += seconds;
}

Destination Destination::of(const SinkPolicy* policy) {
  if (policy == nullptr) return {"dead_letter", "dead_letter"};
  return {policy->kind, policy->name};
}

uint64_t Totals::retries() const {
  uint64_t count = 0;
  for (const auto& [destination, each] : traffic) count += each.retries;
  return count;
}

uint64_t Totals::dead_letter_count() const {
  uint64_t count = 0;
  for (const auto& [cause, letters] : dead_letters) count += letters;
  return count;
}

std::map<std::string, uint64_t> Totals::dead_letters_by_type() const {
  std::map<std::string, uint64_t> counts;
  for (const auto& [cause, letters] : dead_letters) counts[cause.error_type] += letters;
  return counts;
}

std::string to_string(const Totals& totals) {
  std::vector<std::string> parts{"read " + format_count(totals.records.read)};
  const auto mention = [&](const char* what, uint64_t count) {
    if (count > 0) parts.push_back(fmt::format("{} {}", what, format_count(count)));
  };
  mention("dropped", totals.records.dropped);
  mention("unrouted", totals.records.unrouted);
  mention("tombstones skipped", totals.records.skipped_tombstones);
  for (const auto& [sink, count] : totals.delivered)
    parts.push_back(fmt::format("delivered {} to {}", format_count(count), sink));
  mention("fields ignored", totals.ignored_fields);
  mention("retries", totals.retries());
  parts.push_back("dead-lettered " + format_count(totals.dead_letter_count()));
  mention("failed commits", totals.failed_commits);
  mention("offset resets", totals.offset_resets);
  return join(parts, ", ");
}

}  // namespace penstock
