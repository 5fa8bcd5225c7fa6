#pragma once

#include <deque>
#include <map>
#include <optional>

#include "delivery/concurrency_limit.h"
#include "delivery/response_cache.h"
#include "delivery/retry_rule.h"

namespace penstock {

// Decides what is asked of one service and when, with the verdicts, retries and outages of a sink.
// Equal requests share one call. It does no I/O, has no thread and reads no clock. Not
// thread-safe; but the request of a ticket that is out may be read from any thread.
//
// The verdict `stale` means that the service works and lacks what was asked for, but may only lag
// behind. The request is then repeated for `longest_lag`, before its call fails.
class CallQueue {
  struct Open {
    std::weak_ptr<Call> call;
    std::vector<Wake> waiters;
    std::string record;
    Attempts attempts;
    ConcurrencyLimit::Ticket request;
  };
  using OpenCalls = std::map<CallRequest, Open>;

 public:
  static constexpr Duration longest_lag = std::chrono::seconds{5};

  // Its `first` is the request.
  using Ticket = OpenCalls::iterator;

  // Requests and responses are charged to `memory` while a record holds them.
  CallQueue(const SinkPolicy& policy, CachePolicy cache, std::shared_ptr<MemoryAccount> memory,
            DeliveryObserver& observer, uint64_t seed);

  // As `Services::ask`.
  std::shared_ptr<const Call> ask(CallRequest request, std::string record, const Wake& wake,
                                  TimePoint now);
  [[nodiscard]] bool has_room() const { return unasked_.size() < concurrency_.value(); }

  // When take() may next have a ticket.
  [[nodiscard]] std::optional<TimePoint> due() const;
  // Each ticket must be settled.
  std::optional<Ticket> take(TimePoint now);
  // Returns whom to wake.
  [[nodiscard]] std::vector<Wake> settle(Ticket ticket, SinkResult<CallResponse> result,
                                         TimePoint now);

  [[nodiscard]] std::optional<Outage> outage() const { return health_.outage(); }

  // Call a few times a second. Returns why the pipeline must stop, if it must.
  std::optional<std::string> tick(TimePoint now);

 private:
  std::optional<Ticket> next(TimePoint now);
  // Returns false if the call has failed for good.
  bool retry(Ticket ticket, const Failure& failure, TimePoint now);
  // Likewise.
  bool wait_out_lag(Ticket ticket, const Failure& failure, TimePoint now);
  std::vector<Wake> finish(Ticket ticket, RecordResult<std::shared_ptr<const CallResponse>> result);
  bool drop_if_abandoned(Ticket ticket);

  const SinkPolicy& policy_;
  std::shared_ptr<MemoryAccount> memory_;
  DeliveryObserver& observer_;
  Health health_;
  ConcurrencyLimit concurrency_;
  ResponseCache cache_;
  OpenCalls open_;
  std::deque<Ticket> unasked_;
  std::multimap<TimePoint, Ticket> retries_;
  // When each request was first answered `stale`.
  std::map<CallRequest, TimePoint> stale_since_;
  TimePoint next_start_;
  // Probes take turns with new work, which can show that one record is at fault.
  bool probe_with_new_work_ = false;
  // That of the outage's first failure, if a record can be its cause.
  std::string stuck_record_;
};

}  // namespace penstock
