#include "runtime/workers.h"

#include <pthread.h>

#include "base/resources.h"
#include "base/text.h"
#include "pipeline/processor.h"

namespace penstock {

Workers::Workers(const Plan& plan, std::shared_ptr<const MemoryAccount> memory, Reporter& reporter,
                 Outputs outputs)
    : plan_(plan),
      memory_(std::move(memory)),
      outputs_(std::move(outputs)),
      callers_(plan, reporter) {
  try {
    while (threads_.size() < plan.workers) threads_.push_back(try_start_thread([this] { run(); }));
  } catch (...) {
    close();
    throw;
  }
}

Workers::~Workers() { close(); }

void Workers::close() {
  const std::scoped_lock lock{mutex_};
  is_closing_ = true;
  changed_.notify_all();
}

void Workers::submit(Epoch epoch, std::shared_ptr<const Chunk> chunk) {
  const std::scoped_lock lock{mutex_};
  auto found = partitions_.find(epoch);
  if (found == partitions_.end()) {
    // Twice the workers, so that they need not wait for the one that has the first slice.
    const size_t most_slices = plan_.workers > 1 && plan_.look_ups.empty() ? 2 * plan_.workers : 1;
    Assigned fresh{PartitionWork{most_slices, [this, epoch] { wake(epoch); }, callers_.memory()},
                   std::make_shared<MemoryAccount>(chunk->charge.account())};
    found = partitions_.emplace(epoch, std::move(fresh)).first;
  }
  found->second.work.add(std::move(chunk));
  if (enlist(epoch, found->second)) changed_.notify_one();
}

void Workers::wake(Epoch epoch) {
  const std::scoped_lock lock{mutex_};
  const auto found = partitions_.find(epoch);
  if (found == partitions_.end()) return;
  found->second.work.note_answer();
  enlist(epoch, found->second);
  if (found->second.is_ready) changed_.notify_one();
}

bool Workers::enlist(Epoch epoch, Assigned& partition) {
  if (partition.is_ready || partition.work.next() == PartitionWork::Next::nothing) return false;
  partition.is_ready = true;
  ready_.push_back(epoch);
  return true;
}

void Workers::cancel(Epoch epoch) {
  const std::scoped_lock lock{mutex_};
  partitions_.erase(epoch);
  std::erase(ready_, epoch);
}

void Workers::notice_freed_memory() {
  const std::scoped_lock lock{mutex_};
  if (!ready_.empty()) changed_.notify_one();
}

Duration Workers::overdue(TimePoint now) {
  const auto calls = static_cast<int64_t>(Processor::records_between_clock_reads *
                                          (plan_.steps.size() + plan_.sinks.size()));
  const std::scoped_lock lock{mutex_};
  const auto busy =
      std::chrono::floor<Duration>(now - (busy_since_.empty() ? now : *busy_since_.begin()));
  return std::max(busy - calls * plan_.script_limits.time, Duration{0});
}

std::optional<Epoch> Workers::take_ready() {
  // Splits can make much of little, and a stuck partition must leave the others room. One with no
  // processed chunk out goes on all the same, since its chunks are freed in no other way.
  const bool is_full = memory_->bytes() > plan_.memory_limit;
  const size_t allowed = is_full ? 0 : plan_.memory_limit / 4;
  const auto found = std::ranges::find_if(ready_, [&](Epoch epoch) {
    using enum PartitionWork::Next;
    const Assigned& partition = partitions_.at(epoch);
    const auto next = partition.work.next();
    return next == hand_on ||
           (partition.output_memory->bytes() <= allowed && (next == process_first || !is_full));
  });
  if (found == ready_.end()) return std::nullopt;
  const Epoch epoch = *found;
  ready_.erase(found);
  partitions_.at(epoch).is_ready = false;
  return epoch;
}

void Workers::take_turn(Processor& processor, Epoch epoch, const PartitionWork::Turn& turn,
                        const std::shared_ptr<MemoryAccount>& output_memory) const {
  auto& [backlog, held] = *turn.slice;
  if (!held) held = processor.process(backlog);
  if (!held) return;
  // A script that could not open a module or a time zone says nothing about its record. The slice
  // stays with this worker, so no later processed chunk passes this one.
  if (const auto has_room = held->rejections.empty() ? Result<>{} : check_free_descriptors();
      !has_room)
    throw std::runtime_error{has_room.error()};
  // Until it is out, it must not count as output, which would keep the first slice waiting.
  held->charge = {turn.is_first ? output_memory : held->chunk->charge.account(), held->bytes()};
  if (turn.is_first) outputs_.on_processed_chunk(epoch, std::move(held));
}

void Workers::run() {
  pthread_setname_np(pthread_self(), "worker");
  try {
    while (work_until_spent())
      plan_.log.warn(
          "scripts have kept over half of limits.script_memory between records; they start afresh");
  } catch (const std::exception& error) {
    outputs_.on_failure(fmt::format("a worker has failed: {}", error.what()));
  }
}

bool Workers::work_until_spent() {
  config::Problems problems;
  Processor processor{plan_, &callers_, problems};
  if (problems.has_errors())
    throw std::runtime_error{join(problems.lines(plan_.log.secrets()), "; ")};

  std::unique_lock lock{mutex_};
  while (!is_closing_ && !processor.is_spent()) {
    const auto epoch = take_ready();
    if (!epoch) {
      changed_.wait(lock);
      continue;
    }
    Assigned& taken = partitions_.at(*epoch);
    const auto turn = taken.work.take();
    const auto output_memory = taken.output_memory;
    enlist(*epoch, taken);
    if (!ready_.empty()) changed_.notify_one();
    const auto busy = busy_since_.insert(Clock::now());
    lock.unlock();
    take_turn(processor, *epoch, turn, output_memory);
    lock.lock();
    busy_since_.erase(busy);

    const auto found = partitions_.find(*epoch);
    if (found == partitions_.end()) continue;
    found->second.work.give_back(*turn.slice);
    enlist(*epoch, found->second);
  }
  return !is_closing_;
}

}  // namespace penstock
