#include "runtime/callers.h"

#include <pthread.h>

#include <random>

#include "base/resources.h"

namespace penstock {

Callers::Callers(const Plan& plan, Reporter& reporter)
    : plan_(plan), reporter_(reporter), work_(plan.services.size()) {
  for (const ServicePlan& service : plan.services)
    queues_.emplace_back(service.policy, service.cache, memory_, reporter_, std::random_device{}());
  try {
    for (size_t service = 0; service < plan.services.size(); ++service) {
      for (size_t i = 0; i < plan.services[service].policy.concurrency; ++i) {
        threads_.push_back(
            try_start_thread([this, service, caller = plan.services[service].make_caller()] {
              run(service, caller);
            }));
      }
    }
  } catch (...) {
    close();
    throw;
  }
}

Callers::~Callers() { close(); }

void Callers::close() {
  const std::scoped_lock lock{mutex_};
  is_closing_ = true;
  for (auto& work : work_) work.notify_all();
}

std::shared_ptr<const Call> Callers::ask(size_t service, CallRequest request, std::string record,
                                         const Wake& wake) {
  const std::scoped_lock lock{mutex_};
  auto call = queues_[service].ask(std::move(request), std::move(record), wake, Clock::now());
  if (!call->is_done) work_[service].notify_one();
  return call;
}

bool Callers::has_room() {
  const std::scoped_lock lock{mutex_};
  return memory_->bytes() < plan_.memory_limit / 4 &&
         std::ranges::all_of(queues_, &CallQueue::has_room);
}

std::optional<std::string> Callers::tick() {
  const std::scoped_lock lock{mutex_};
  for (CallQueue& queue : queues_) {
    if (auto reason = queue.tick(Clock::now())) return reason;
  }
  return halt_reason_;
}

std::optional<Outage> Callers::outage(size_t service) {
  const std::scoped_lock lock{mutex_};
  return queues_[service].outage();
}

void Callers::run(size_t service, const Caller& caller) {
  pthread_setname_np(pthread_self(), "caller");
  CallQueue& queue = queues_[service];
  std::unique_lock lock{mutex_};
  while (!is_closing_) {
    const auto ticket = queue.take(Clock::now());
    if (!ticket) {
      work_[service].wait(lock, queue.due());
      continue;
    }
    if (queue.due()) work_[service].notify_one();
    lock.unlock();
    const SinkPolicy& policy = plan_.services[service].policy;
    const TimePoint started = Clock::now();
    auto result = caller((*ticket)->first, started + policy.timeout);
    reporter_.on_write(&policy, Clock::now() - started);
    const auto has_room = result ? Result<>{} : check_free_descriptors();
    lock.lock();
    // A call that fails while there is no descriptor left says nothing about its records.
    if (!has_room) {
      halt_reason_ = has_room.error();
      result = std::unexpected(Failure::down("descriptor_limit", has_room.error()));
    }
    const auto waiters = queue.settle(*ticket, std::move(result), Clock::now());
    lock.unlock();
    for (const Wake& wake : waiters) wake();
    lock.lock();
  }
}

}  // namespace penstock
