#include "runtime/reporter.h"

#include "base/text.h"

namespace penstock {
namespace {

std::string name_of(const SinkPolicy* sink) {
  return sink != nullptr ? sink->title : "the dead-letter topic";
}

std::string in_seconds(Duration time) {
  return fmt::format("{:.1f}s", std::chrono::duration<double>{time}.count());
}

}  // namespace

uint64_t Totals::dead_letter_count() const {
  uint64_t count = 0;
  for (const auto& [type, letters] : dead_letters) count += letters;
  return count;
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
  mention("retries", totals.retries);
  parts.push_back("dead-lettered " + format_count(totals.dead_letter_count()));
  mention("failed commits", totals.failed_commits);
  mention("offset resets", totals.offset_resets);
  return join(parts, ", ");
}

Reporter::Reporter(const DeliveryPolicy& policy) : letter_retry_(policy.retry) {
  for (const SinkPolicy& sink : policy.sinks) totals_.delivered[sink.name] = 0;
}

void Reporter::on_ahead(const SinkPolicy& sink, const Partition& partition, Offset start,
                        Offset next) {
  skips_.write(
      log::Level::info,
      fmt::format("{} has {} up to offset {} already, and skips what lies from {} to there",
                  name_of(&sink), to_string(partition), next, start));
}

void Reporter::on_retry(const SinkPolicy& sink, Batch batch, const Failure& failure) {
  const Item& first = *batch.front();
  note_retry(fmt::format("{} failed to take {}", sink.title,
                         batch.size() == 1 ? "record " + record_id(*first.message, first.part)
                                           : count_of(batch.size(), "record")),
             failure);
}

void Reporter::on_call_retry(const SinkPolicy& service, const std::string& record,
                             const Failure& failure) {
  note_retry(fmt::format("{} failed for record {}", service.title, record), failure);
}

void Reporter::note_retry(const std::string& what_failed, const Failure& failure) {
  ++totals_.retries;
  // An outage has its own lines.
  retries_.write(failure.verdict == Verdict::transient ? log::Level::warn : log::Level::debug,
                 fmt::format("{}, retrying: {}", what_failed, failure.message));
}

void Reporter::on_dead_letter(const DeadLetter& letter) {
  ++totals_.dead_letters[letter.error.type];
  letters_.write(log::Level::warn, fmt::format("dead letter: record {} failed in {} with {}: {}",
                                               record_id(*letter.message, letter.part),
                                               describe_component(letter.stage, letter.component),
                                               letter.error.type, letter.error.message));
}

void Reporter::on_outage(const SinkPolicy* sink, const Failure& failure, Duration lasted) {
  if (lasted > Duration{0}) {
    return outages_.write(log::Level::warn,
                          fmt::format("{} is still unavailable after {}: {}", name_of(sink),
                                      in_seconds(lasted), failure.message));
  }
  const Duration limit = (sink != nullptr ? sink->retry : letter_retry_).outage;
  outages_.write(
      log::Level::warn,
      fmt::format("{} is unavailable: {}. Intake is paused and nothing is lost; retrying {}.",
                  name_of(sink), failure.message,
                  limit == forever ? "until it is back" : "for up to " + format_duration(limit)));
}

void Reporter::on_recovery(const SinkPolicy* sink, Duration lasted) {
  outages_.write(log::Level::info,
                 fmt::format("{} is back after {}", name_of(sink), in_seconds(lasted)));
}

}  // namespace penstock
