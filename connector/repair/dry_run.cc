#include "repair/dry_run.h"

namespace penstock {
namespace {

constexpr Duration longest_dry_run = std::chrono::seconds{30};

Plan made_impatient(Plan plan) {
  make_impatient(plan);
  return plan;
}

}  // namespace

DryRun::DryRun(Plan plan)
    : plan_(made_impatient(std::move(plan))), deadline_(Clock::now() + longest_dry_run) {
  if (plan_.has_look_up_other_than_get())
    report_.cut_short = "a look-up that is not a GET might change something";
}

bool DryRun::takes_more() {
  if (report_.cut_short.empty() && Clock::now() > deadline_)
    report_.cut_short = "a dry run stops after " + format_duration(longest_dry_run);
  return report_.cut_short.empty();
}

void DryRun::add(ReplayRecord record) {
  constexpr size_t most_records = 200;
  if (!takes_more()) return;
  const Partition& partition = record.chunk->partition;
  const Offset offset = record.message().offset;
  if (round_records_ == most_records || round_bytes_ > plan_.memory_limit / 16 ||
      (round_.contains(partition) && round_.at(partition).contains(offset)))
    try_round();
  ++round_records_;
  round_bytes_ += record.chunk->bytes();
  round_[partition].emplace(offset, std::move(record));
}

DryRunReport DryRun::finish() {
  try_round();
  return std::move(report_);
}

void DryRun::note_failure(const DeadLetter& letter) {
  ReplayRecord& record = round_.at(*letter.message->partition).at(letter.message->offset);
  const bool had_failed = !record.items.front().error_type.empty();
  record.note_failure(letter);
  if (had_failed) return;
  report_.failures.add({.stage = letter.stage,
                        .component = letter.component,
                        .error_type = letter.error.type,
                        .error_message = letter.error.message},
                       true);
}

void DryRun::ask_sink(size_t sink, const std::vector<const Item*>& batch) {
  const SinkPlan& own = plan_.sinks[sink];
  if (batch.empty() || report_.unasked_sinks.contains(own.name())) return;
  const WriteTester* tester = own.sink->write_tester();
  const auto refusals =
      tester != nullptr ? tester->test_write(batch, own.deadline())
                        : std::unexpected(Failure{.message = "it has no write that can be undone"});
  if (!refusals) {
    report_.unasked_sinks[own.name()] = refusals.error().message;
    return;
  }
  report_.has_undone_between |= report_.tried > 0;
  for (const Failure& refusal : *refusals) {
    const Item& item = *batch.at(refusal.item.value());
    note_failure({.message = item.message,
                  .part = std::string{item.part},
                  .stage = Stage::sink,
                  .component = own.name(),
                  .error = cleaned({refusal.type, refusal.message}, plan_.log.secrets())});
  }
}

void DryRun::try_round() {
  if (const auto known = knows_gaps_ ? read_gaps(plan_, round_) : Result<>{}; !known) {
    plan_.log.warn("cannot tell which records the sinks have already: {}", known.error());
    knows_gaps_ = false;
  }
  const auto no_gaps = std::make_shared<const GapLists>(plan_.sinks.size());
  std::vector<std::unique_ptr<ProcessedChunk>> outputs;
  std::vector<const ReplayRecord*> tried;
  std::vector<std::vector<const Item*>> batches(plan_.sinks.size());
  for (auto& [partition, records] : round_) {
    for (auto& [offset, record] : records) {
      auto processed =
          takes_more() ? trial_->process(record.chunk) : std::unexpected(report_.cut_short);
      if (!processed) {
        report_.cut_short = std::move(processed.error());
        continue;
      }
      if (!knows_gaps_) record.gaps = no_gaps;
      ProcessedChunk& output = *outputs.emplace_back(std::move(*processed));
      record.filter_items(output, plan_);
      for (const Rejection& rejection : output.rejections) note_failure(rejection.letter);
      for (const Item& item : output.items) batches[item.sink].push_back(&item);
      report_.passed_steps += output.rejections.empty() ? 1U : 0U;
      tried.push_back(&record);
    }
  }
  for (size_t sink = 0; sink < batches.size(); ++sink) ask_sink(sink, batches[sink]);
  report_.tried += tried.size();
  for (const ReplayRecord* record : tried) {
    const char* result = record->items.front().result;
    ++report_.results[result != nullptr ? result : "pending"];
  }
  round_.clear();
  round_records_ = round_bytes_ = 0;
}

}  // namespace penstock
