#include "pipeline/processor.h"

namespace penstock {
namespace {

constexpr size_t no_limit = std::numeric_limits<size_t>::max();

void hand_over_marks(PendingMessage& pending, ProcessedChunk& processed_chunk) {
  auto letter = pending.letters.begin();
  for (const auto& [component_index, has_passed] : pending.results) {
    if (has_passed) {
      processed_chunk.ends_with_pass[component_index] = 1;
    } else {
      processed_chunk.reject(component_index, std::move(*letter++));
    }
  }
}

}  // namespace

Processor::Processor(const Plan& plan, Services* services, config::Problems& problems,
                     Tracer* tracer)
    : plan_(plan),
      services_(services),
      sandbox_(document_, plan.script_limits, *plan.script_log),
      step_runner_(plan, services, sandbox_, problems, tracer),
      router_(plan, sandbox_, problems, tracer) {}

std::unique_ptr<ProcessedChunk> Processor::process(PartitionBacklog& backlog) {
  deadline_ = Clock::now() + std::chrono::milliseconds{20};
  has_stopped_early_ = false;
  auto processed_chunk = std::make_unique<ProcessedChunk>();
  processed_chunk->chunk = backlog.chunks_.front();
  const auto& messages = processed_chunk->chunk->messages;
  processed_chunk->ends_with_pass.resize(router_.component_count());
  if (backlog.pending_.empty())
    processed_chunk->items.reserve((messages.size() - backlog.finished_) * plan_.sinks.size());

  start_more(backlog, resume(backlog, *processed_chunk), *processed_chunk);

  const size_t next = backlog.finished_;
  const bool is_whole = next == messages.size();
  backlog.is_blocked_ = !has_stopped_early_ && !is_whole;
  if (processed_chunk->counts.read == 0 && !is_whole) return nullptr;
  if (processed_chunk->items.size() < processed_chunk->items.capacity() / 2)
    processed_chunk->items.shrink_to_fit();
  if (processed_chunk->counts.read > 0 &&
      std::ranges::any_of(plan_.delivery.sinks, &SinkPolicy::has_checkpoints))
    processed_chunk->log_fingerprint = LogFingerprint::of(messages[next - 1]);
  processed_chunk->end = is_whole ? processed_chunk->chunk->end : messages[next].offset;
  if (is_whole) backlog.pop_chunk();
  return processed_chunk;
}

bool Processor::should_stop(const ProcessedChunk& processed_chunk, bool may_be_late) {
  constexpr size_t largest_processed_chunk = MiB;
  has_stopped_early_ |= processed_chunk.bytes() >= largest_processed_chunk || is_spent() ||
                        (may_be_late && Clock::now() > deadline_);
  return has_stopped_early_;
}

size_t Processor::resume(PartitionBacklog& backlog, ProcessedChunk& processed_chunk) {
  auto& pending_messages = backlog.pending_;
  size_t limit = no_limit;
  for (size_t i = 0; i < pending_messages.size() && !has_stopped_early_;) {
    PendingMessage& pending = pending_messages[i];
    const bool may_finish = i == 0 && backlog.finished_ < processed_chunk.chunk->messages.size();
    // The rest is for the next chunk's processed chunk, which follows at once.
    if (i == 0 && !may_finish) has_stopped_early_ = true;
    if (step_runner_.can_advance(pending, limit) ||
        (may_finish && step_runner_.is_through(pending))) {
      std::swap(document_, pending.document);
      step_runner_.advance(pending, limit, backlog.wake_);
      if (may_finish && step_runner_.is_through(pending)) {
        finish(pending, backlog, processed_chunk);
        pending_messages.pop_front();
        should_stop(processed_chunk, true);
        continue;
      }
      suspend(pending, backlog);
      should_stop(processed_chunk, true);
    }
    limit = std::min(limit, pending.component_index);
    ++i;
  }
  return limit;
}

void Processor::start_more(PartitionBacklog& backlog, size_t limit,
                           ProcessedChunk& processed_chunk) {
  auto& pending_messages = backlog.pending_;
  for (size_t count = 1; !has_stopped_early_; ++count) {
    // One partition that is stuck must leave the others room to wait.
    const bool has_room =
        pending_messages.empty()
            ? backlog.finished_ < processed_chunk.chunk->messages.size()
            : backlog.waiting_memory_->bytes() < plan_.memory_limit / 16 && services_->has_room();
    const Message* message = has_room ? backlog.unstarted() : nullptr;
    if (message == nullptr) return;
    ++backlog.next_message_;
    document_.clear();
    fresh_.restart(*message);
    step_runner_.advance(fresh_, limit, backlog.wake_);
    const bool may_be_late = count % records_between_clock_reads == 0 || !fresh_.letters.empty();
    const size_t rejections = processed_chunk.rejections.size();
    if (pending_messages.empty() && step_runner_.is_through(fresh_)) {
      finish(fresh_, backlog, processed_chunk);
    } else {
      limit = std::min(limit, fresh_.component_index);
      suspend(pending_messages.emplace_back(std::exchange(fresh_, {})), backlog);
    }
    should_stop(processed_chunk, may_be_late || processed_chunk.rejections.size() > rejections);
  }
}

void Processor::suspend(PendingMessage& pending, PartitionBacklog& backlog) {
  std::swap(document_, pending.document);
  // Containers reserve up to as much again.
  const size_t bytes = sizeof(PendingMessage) + KiB + 2 * pending.document.total_memory();
  pending.charge = {backlog.waiting_memory_, bytes};
}

void Processor::finish(PendingMessage& pending, PartitionBacklog& backlog,
                       ProcessedChunk& processed_chunk) {
  ++backlog.finished_;
  ++processed_chunk.counts.read;
  processed_chunk.counts.dropped += pending.dropped;
  const size_t items = processed_chunk.items.size();
  const size_t rejections = processed_chunk.rejections.size();
  hand_over_marks(pending, processed_chunk);
  const size_t bytes = processed_chunk.bytes();
  for (Record& record : pending.records) {
    router_.route(record, processed_chunk);
    if (!step_runner_.is_split_too_large(pending, processed_chunk.bytes() - bytes)) continue;
    processed_chunk.items.resize(items);
    processed_chunk.rejections.resize(rejections);
    step_runner_.reject_split(pending);
    return hand_over_marks(pending, processed_chunk);
  }
}

}  // namespace penstock
