#include "delivery/call_queue.h"

namespace penstock {

CallQueue::CallQueue(const SinkPolicy& policy, CachePolicy cache,
                     std::shared_ptr<MemoryAccount> memory, DeliveryObserver& observer,
                     uint64_t seed)
    : policy_(policy),
      memory_(std::move(memory)),
      observer_(observer),
      health_(&policy, policy.retry, observer, seed),
      concurrency_(policy, observer),
      cache_(cache) {}

std::shared_ptr<const Call> CallQueue::ask(CallRequest request, std::string record,
                                           const Wake& wake, TimePoint now) {
  auto call = std::make_shared<Call>();
  if (auto response = cache_.find(request, now)) {
    call->charge = {memory_, response->body.size()};
    call->result = std::move(response);
    call->is_done = true;
    return call;
  }
  const auto [ticket, is_new] = open_.try_emplace(std::move(request));
  if (is_new) unasked_.push_back(ticket);
  Open& open = ticket->second;
  if (auto shared = open.call.lock()) {
    call = std::move(shared);
  } else {
    call->charge = {memory_, ticket->first.bytes()};
    open.call = call;
    open.record = std::move(record);
    open.waiters.clear();
  }
  open.waiters.push_back(wake);
  return call;
}

std::optional<TimePoint> CallQueue::due() const {
  const auto allowed = health_.next_write();
  if (!allowed || concurrency_.is_reached() || (unasked_.empty() && retries_.empty()))
    return std::nullopt;
  return std::max(
      {unasked_.empty() ? retries_.begin()->first : TimePoint{}, *allowed, next_start_});
}

std::optional<CallQueue::Ticket> CallQueue::next(TimePoint now) {
  if (due().value_or(TimePoint::max()) > now) return std::nullopt;
  probe_with_new_work_ = health_.is_down() && !probe_with_new_work_;
  const bool has_old = !retries_.empty() && retries_.begin()->first <= now;
  if (has_old && (unasked_.empty() || !probe_with_new_work_))
    return retries_.extract(retries_.begin()).mapped();
  const auto ticket = unasked_.front();
  unasked_.pop_front();
  return ticket;
}

std::optional<CallQueue::Ticket> CallQueue::take(TimePoint now) {
  auto ticket = next(now);
  while (ticket && drop_if_abandoned(*ticket)) ticket = next(now);
  if (!ticket) return ticket;
  next_start_ = policy_.start_after(next_start_, now);
  (*ticket)->second.attempts.write = health_.start_write();
  (*ticket)->second.request = concurrency_.start(now);
  return ticket;
}

std::vector<Wake> CallQueue::settle(Ticket ticket, SinkResult<CallResponse> result, TimePoint now) {
  concurrency_.finish(ticket->second.request, result ? nullptr : &result.error(), now);
  ++ticket->second.attempts.tries;
  if (result) {
    health_.answered(ticket->second.attempts.write, now);
    stale_since_.erase(ticket->first);
    auto response = std::make_shared<const CallResponse>(std::move(*result));
    cache_.keep(ticket->first, response, now);
    return finish(ticket, std::move(response));
  }
  const Failure& failure = result.error();
  if (failure.verdict == Verdict::stale) {
    health_.answered(ticket->second.attempts.write, now);
    if (wait_out_lag(ticket, failure, now)) return {};
  } else if (failure.verdict == Verdict::rejected && !failure.wait) {
    health_.answered(ticket->second.attempts.write, now);
  } else if (retry(ticket, failure, now)) {
    return {};
  }
  return finish(ticket, refuse(failure.type, failure.message));
}

bool CallQueue::retry(Ticket ticket, const Failure& failure, TimePoint now) {
  Open& open = ticket->second;
  // A service that comes back may have to catch up first.
  stale_since_.erase(ticket->first);
  const bool was_down = health_.is_down();
  const RetryDecision decision = decide_retry(policy_.retry, health_, open.attempts, failure, true,
                                              open.request.can_send_fewer, now);
  if (decision.is_outage && !was_down) stuck_record_ = may_blame_record(failure) ? open.record : "";
  if (decision.gives_up) return false;
  observer_.on_call_retry(policy_, open.record, failure);
  retries_.emplace(now + decision.backoff, ticket);
  return true;
}

bool CallQueue::wait_out_lag(Ticket ticket, const Failure& failure, TimePoint now) {
  using namespace std::chrono_literals;
  // For this long, further records with the same request do not each wait again.
  constexpr auto remembered_for = 1min;
  constexpr size_t most_remembered = 10'000;
  if (stale_since_.size() >= most_remembered && !stale_since_.contains(ticket->first))
    std::erase_if(stale_since_, [&](const auto& each) { return !open_.contains(each.first); });
  TimePoint& since = stale_since_.try_emplace(ticket->first, now).first->second;
  const bool is_first_try = ticket->second.attempts.tries == 1;
  if (is_first_try && now - since >= remembered_for) since = now;
  if (now - since >= longest_lag) return false;
  if (is_first_try) observer_.on_call_retry(policy_, ticket->second.record, failure);
  retries_.emplace(now + std::clamp<Clock::duration>(now - since, 100ms, 1s), ticket);
  return true;
}

std::vector<Wake> CallQueue::finish(Ticket ticket,
                                    RecordResult<std::shared_ptr<const CallResponse>> result) {
  Open open = std::move(open_.extract(ticket).mapped());
  const auto call = open.call.lock();
  if (!call) return {};
  call->charge = {memory_, result ? (*result)->body.size() : 0};
  call->result = std::move(result);
  call->attempts = open.attempts.tries;
  call->is_done = true;
  return std::move(open.waiters);
}

bool CallQueue::drop_if_abandoned(Ticket ticket) {
  if (!ticket->second.call.expired()) return false;
  open_.erase(ticket);
  return true;
}

std::optional<std::string> CallQueue::tick(TimePoint now) {
  if (!health_.is_down()) return std::nullopt;
  // Their partitions have gone to another member.
  std::erase_if(unasked_, [this](Ticket ticket) { return drop_if_abandoned(ticket); });
  std::erase_if(retries_, [this](const auto& each) { return drop_if_abandoned(each.second); });
  if (!health_.is_overdue(now)) {
    if (open_.empty()) health_.forget_outage();
    return std::nullopt;
  }
  if (policy_.retry.dead_letter_after_outage || open_.empty()) return std::nullopt;
  return health_.why_to_stop(stuck_record_, "retry.after_outage: dead_letter");
}

}  // namespace penstock
