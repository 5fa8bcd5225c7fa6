#include "runtime/workers.h"

#include <pthread.h>

#include "base/text.h"
#include "pipeline/processor.h"

namespace penstock {

Workers::Workers(const Plan& plan, std::shared_ptr<const MemoryAccount> memory, Outputs outputs)
    : plan_(plan), memory_(std::move(memory)), outputs_(std::move(outputs)) {
  for (size_t i = 0; i < plan.workers; ++i) threads_.emplace_back([this] { run(); });
}

Workers::~Workers() {
  const std::scoped_lock lock{mutex_};
  is_closing_ = true;
  changed_.notify_all();
}

void Workers::submit(Epoch epoch, std::shared_ptr<const Chunk> chunk) {
  const std::scoped_lock lock{mutex_};
  Backlog& backlog = backlogs_[epoch];
  if (!backlog.parcels) backlog.parcels = std::make_shared<MemoryAccount>(chunk->charge.account());
  backlog.chunks.push_back(std::move(chunk));
  if (backlog.chunks.size() > 1) return;
  ready_.push_back(epoch);
  changed_.notify_one();
}

void Workers::cancel(Epoch epoch) {
  const std::scoped_lock lock{mutex_};
  backlogs_.erase(epoch);
  std::erase(ready_, epoch);
}

void Workers::notice_freed_memory() {
  const std::scoped_lock lock{mutex_};
  if (!ready_.empty()) changed_.notify_one();
}

std::optional<Epoch> Workers::take_ready() {
  // Splits can make much of little, and a stuck partition must leave the others room. One with no
  // parcel out goes on all the same, since its chunks are freed in no other way.
  const size_t allowed = memory_->bytes() > plan_.memory_limit ? 0 : plan_.memory_limit / 4;
  const auto found = std::ranges::find_if(
      ready_, [&](Epoch epoch) { return backlogs_.at(epoch).parcels->bytes() <= allowed; });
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
      log::warn(
          "scripts have kept over half of limits.script_memory between records; they start afresh");
  } catch (const std::exception& error) {
    outputs_.on_failure(fmt::format("a worker has failed: {}", error.what()));
  }
}

bool Workers::work_until_spent() {
  config::Problems problems;
  Processor processor{plan_, problems};
  if (problems.has_errors()) throw std::runtime_error{join(problems.lines(), "; ")};

  std::unique_lock lock{mutex_};
  while (!is_closing_ && !processor.is_spent()) {
    const auto epoch = take_ready();
    if (!epoch) {
      changed_.wait(lock);
      continue;
    }
    const Backlog& taken = backlogs_.at(*epoch);
    const auto chunk = taken.chunks.front();
    const auto account = taken.parcels;
    size_t next = taken.next_message;
    lock.unlock();
    auto parcel = processor.process(chunk, next);
    parcel->charge = {account, parcel->bytes()};
    outputs_.on_parcel(*epoch, std::move(parcel));
    lock.lock();

    const auto found = backlogs_.find(*epoch);
    if (found == backlogs_.end()) continue;
    Backlog& backlog = found->second;
    const bool is_whole = next == chunk->messages.size();
    backlog.next_message = is_whole ? 0 : next;
    if (is_whole) backlog.chunks.pop_front();
    if (!backlog.chunks.empty()) ready_.push_back(*epoch);
  }
  return !is_closing_;
}

}  // namespace penstock
