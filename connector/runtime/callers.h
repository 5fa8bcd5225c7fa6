#pragma once

#include <deque>
#include <mutex>
#include <thread>

#include "base/wakeup.h"
#include "delivery/call_queue.h"
#include "pipeline/plan.h"
#include "runtime/reporter.h"

namespace penstock {

// The threads that ask a plan's services: one for each connection. Thread-safe.
class Callers final : public Services {
 public:
  // If a thread cannot be made it throws, and leaves none behind.
  Callers(const Plan& plan, Reporter& reporter);
  // Waits for the calls in flight.
  ~Callers() override;

  std::shared_ptr<const Call> ask(size_t service, CallRequest request, std::string record,
                                  const Wake& wake) override;
  bool has_room() override;

  // For the records that wait.
  [[nodiscard]] const std::shared_ptr<MemoryAccount>& memory() const { return memory_; }
  // Call a few times a second. Returns why the pipeline must stop, if it must.
  std::optional<std::string> tick();
  [[nodiscard]] std::optional<Outage> outage(size_t service);

 private:
  void close();
  void run(size_t service, const Caller& caller);

  const Plan& plan_;
  std::shared_ptr<MemoryAccount> memory_ = std::make_shared<MemoryAccount>();
  Reporter& reporter_;
  std::mutex mutex_;
  // Both for each service.
  std::deque<CallQueue> queues_;
  std::deque<IdleThreads> work_;
  std::optional<std::string> halt_reason_;
  bool is_closing_ = false;
  std::vector<std::jthread> threads_;
};

}  // namespace penstock
