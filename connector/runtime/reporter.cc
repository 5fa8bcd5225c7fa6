#include "runtime/reporter.h"

namespace penstock {
namespace {

std::string name_of(const SinkPolicy* sink) {
  return sink != nullptr ? sink->title : "the dead-letter topic";
}

}  // namespace

void Reporter::introduce(const Plan& plan) {
  const std::scoped_lock lock{mutex_};
  longest_letters_outage_ = plan.delivery.retry.outage;
  for (const SinkPolicy& sink : plan.delivery.sinks) {
    totals_.delivered.try_emplace(sink.name);
    totals_.traffic.try_emplace(Destination::of(&sink));
  }
  for (const ServicePlan& service : plan.services)
    totals_.traffic.try_emplace(Destination::of(&service.policy));
  if (plan.delivery.dead_letters_enabled) totals_.traffic.try_emplace(Destination::of(nullptr));
}

Totals Reporter::totals() const {
  const std::scoped_lock lock{mutex_};
  return totals_;
}

void Reporter::on_write(const SinkPolicy* destination, Clock::duration taken) {
  const std::scoped_lock lock{mutex_};
  totals_.traffic[Destination::of(destination)].writes.observe(taken);
}

void Reporter::on_table_commit(const std::string& sink, const TableCommit& commit) {
  const std::scoped_lock lock{mutex_};
  TableTotals& totals = totals_.tables[sink];
  ++(commit.is_conflict ? totals.conflicts : totals.commits);
  if (commit.is_conflict) return;
  totals.data_files += commit.data_files;
  totals.last_commit = wall_time();
  totals.newest_record = std::max(totals.newest_record, commit.newest_record);
}

void Reporter::on_read(const RecordCounts& counts) {
  const std::scoped_lock lock{mutex_};
  totals_.records += counts;
}

void Reporter::on_delivered(const SinkPolicy& sink, size_t items, const Written& written) {
  const std::scoped_lock lock{mutex_};
  totals_.delivered[sink.name] += items;
  totals_.ignored_fields += written.ignored_fields;
}

void Reporter::on_ahead(const SinkPolicy& sink, const Partition& partition, Offset start,
                        Offset next) {
  skips_.write(
      LogLevel::info,
      fmt::format("{} has {} up to offset {} already, and skips what lies from {} to there",
                  name_of(&sink), to_string(partition), next, start));
}

void Reporter::on_retry(const SinkPolicy& sink, Batch batch, const Failure& failure) {
  const Item& first = *batch.front();
  note_retry(sink,
             fmt::format("{} failed to take {}", sink.title,
                         batch.size() == 1 ? "record " + record_id(*first.message, first.part)
                                           : count_of(batch.size(), "record")),
             failure);
}

void Reporter::on_call_retry(const SinkPolicy& service, const std::string& record,
                             const Failure& failure) {
  note_retry(service, fmt::format("{} failed for record {}", service.title, record), failure);
}

void Reporter::note_retry(const SinkPolicy& destination, const std::string& what_failed,
                          const Failure& failure) {
  const std::scoped_lock lock{mutex_};
  ++totals_.traffic[Destination::of(&destination)].retries;
  // An outage has its own lines.
  retries_.write(
      failure.verdict == Verdict::transient || failure.retry_for ? LogLevel::warn : LogLevel::debug,
      fmt::format("{}, retrying: {}", what_failed, failure.message));
}

void Reporter::on_concurrency(const SinkPolicy& destination, size_t limit) {
  const std::scoped_lock lock{mutex_};
  totals_.traffic[Destination::of(&destination)].concurrency = limit;
}

void Reporter::on_dead_letter(const DeadLetter& letter) {
  // A plugin or a service may make up any number of types, and each becomes a label.
  constexpr size_t most_causes = 200;
  const std::scoped_lock lock{mutex_};
  Cause cause{letter.error.type, letter.stage, letter.component};
  if (totals_.dead_letters.size() >= most_causes && !totals_.dead_letters.contains(cause))
    cause.error_type = "other";
  ++totals_.dead_letters[cause];
  letters_.write(LogLevel::warn, fmt::format("dead letter: record {} failed in {} with {}: {}",
                                             record_id(*letter.message, letter.part),
                                             describe_component(letter.stage, letter.component),
                                             letter.error.type, letter.error.message));
}

void Reporter::on_outage(const SinkPolicy* sink, const Failure& failure, Duration lasted) {
  if (lasted > Duration{0}) {
    return outages_.write(LogLevel::warn,
                          fmt::format("{} is still unavailable after {}: {}", name_of(sink),
                                      format_span(lasted), failure.message));
  }
  const std::scoped_lock lock{mutex_};
  ++totals_.traffic[Destination::of(sink)].outages;
  const Duration limit = sink != nullptr ? sink->retry.outage : longest_letters_outage_;
  outages_.write(
      LogLevel::warn,
      fmt::format("{} is unavailable: {}. Intake is paused and nothing is lost; retrying {}.",
                  name_of(sink), failure.message,
                  limit == forever ? "until it is back" : "for up to " + format_duration(limit)));
}

void Reporter::on_recovery(const SinkPolicy* sink, Duration lasted) {
  outages_.write(LogLevel::info,
                 fmt::format("{} is back after {}", name_of(sink), format_span(lasted)));
}

}  // namespace penstock
