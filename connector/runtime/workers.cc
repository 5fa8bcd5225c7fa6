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
  PartitionWork& partition = partitions_[epoch];
  if (!partition.backlog) {
    partition.backlog =
        std::make_shared<PartitionBacklog>([this, epoch] { wake(epoch); }, callers_.memory());
    partition.output_memory = std::make_shared<MemoryAccount>(chunk->charge.account());
  }
  partition.arrivals.push_back(std::move(chunk));
  announce(epoch, partition);
}

void Workers::wake(Epoch epoch) {
  const std::scoped_lock lock{mutex_};
  if (const auto found = partitions_.find(epoch); found != partitions_.end())
    announce(epoch, found->second);
}

void Workers::announce(Epoch epoch, PartitionWork& partition) {
  partition.has_news = true;
  if (std::exchange(partition.is_active, true)) return;
  ready_.push_back(epoch);
  changed_.notify_one();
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
  const size_t allowed = memory_->bytes() > plan_.memory_limit ? 0 : plan_.memory_limit / 4;
  const auto found = std::ranges::find_if(
      ready_, [&](Epoch epoch) { return partitions_.at(epoch).output_memory->bytes() <= allowed; });
  if (found == ready_.end()) return std::nullopt;
  const Epoch epoch = *found;
  ready_.erase(found);
  if (!ready_.empty()) changed_.notify_one();
  return epoch;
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
    PartitionWork& taken = partitions_.at(*epoch);
    const auto backlog = taken.backlog;
    const auto account = taken.output_memory;
    for (auto& chunk : taken.arrivals) backlog->add(std::move(chunk));
    taken.arrivals.clear();
    taken.has_news = false;
    const auto busy = busy_since_.insert(Clock::now());
    lock.unlock();
    if (auto processed = backlog->is_empty() ? nullptr : processor.process(*backlog)) {
      // A script that could not open a module or a time zone says nothing about its record. The
      // partition stays with this worker, so no later processed chunk passes this one.
      if (const auto has_room =
              processed->rejections.empty() ? Result<>{} : check_free_descriptors();
          !has_room)
        throw std::runtime_error{has_room.error()};
      processed->charge = {account, processed->bytes()};
      outputs_.on_processed_chunk(*epoch, std::move(processed));
    }
    lock.lock();
    busy_since_.erase(busy);

    const auto found = partitions_.find(*epoch);
    if (found == partitions_.end()) continue;
    PartitionWork& partition = found->second;
    partition.is_active = partition.has_news || (!backlog->is_empty() && !backlog->is_blocked());
    if (partition.is_active) ready_.push_back(*epoch);
  }
  return !is_closing_;
}

}  // namespace penstock
