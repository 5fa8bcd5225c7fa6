#include "runtime/reloader.h"

#include "delivery/rerouting.h"

namespace penstock {

using namespace std::chrono_literals;

void Reloader::request(Request request) {
  const std::scoped_lock lock{mutex_};
  request_ = std::move(request);
  is_requested_ = true;
}

bool Reloader::prepare(TimePoint now) {
  if (!is_requested_) return false;
  const Plan& plan = *engine_->plan();
  paused_since_ = paused_since_.value_or(now);
  waited_ = std::chrono::floor<Duration>(now - *paused_since_);
  // A record that is left unfinished is routed again, and could reach a second sink in place of
  // the one that has it. So such a change waits for every sink that is up, however slow.
  is_at_rest_ = engine_->pause(waited_ < plan.shutdown_limit / 2 || may_reroute(), now);
  const Duration longest_write =
      std::ranges::max(plan.delivery.sinks, {}, &SinkPolicy::timeout).timeout;
  return is_at_rest_ || waited_ >= plan.shutdown_limit + longest_write;
}

bool Reloader::may_reroute() {
  const std::scoped_lock lock{mutex_};
  return routing_fingerprint(request_.plan->delivery) !=
         routing_fingerprint(engine_->plan()->delivery);
}

void Reloader::finish() {
  std::unique_lock lock{mutex_};
  Request request = std::exchange(request_, {});
  is_requested_ = false;
  lock.unlock();
  const auto replaced =
      is_at_rest_ ? replace_engine(std::move(request))
                  : fail("a write has not ended after {}, and could repeat. Try again once it has",
                         format_span(waited_));
  postpone();
  if (!replaced) {
    ++refused_reloads_;
    return engine_->plan()->log.error("not reloaded: {}. The pipeline runs on as it was",
                                      replaced.error());
  }
  ++reloads_;
  const Plan& plan = *engine_->plan();
  plan.log.configure(plan.log_level, plan.log_format);
  plan.log.info("reloaded, with {} and {}", count_of(plan.steps.size(), "step"),
                count_of(plan.sinks.size(), "sink"));
}

bool Reloader::postpone() {
  if (!std::exchange(paused_since_, std::nullopt)) return false;
  engine_->resume();
  return true;
}

Result<> Reloader::replace_engine(Request request) {
  auto assignments = assigned_.carry_over(request.plan->delivery);
  if (!assignments) return std::unexpected(assignments.error());
  std::unique_ptr<Engine> engine;
  try {
    engine = make_engine_(std::move(request));
  } catch (const std::exception& error) {
    return fail("{}", error.what());
  }
  assigned_.change_engine(*engine, std::move(*assignments));
  retire(std::exchange(engine_, std::move(engine)));
  engine_->start();
  return {};
}

void Reloader::retire(std::unique_ptr<Engine> engine) {
  std::erase_if(retiring_,
                [](const auto& each) { return each.wait_for(0s) == std::future_status::ready; });
  const auto close = [old = std::make_shared<std::unique_ptr<Engine>>(std::move(engine))] {
    old->reset();
  };
  // Without a thread to spare, this one does it.
  auto& closed =
      retiring_.emplace_back(std::async(std::launch::async | std::launch::deferred, close));
  // The old writers should have closed before the new ones open, but a hung call must not hold
  // this thread.
  if (closed.wait_for(1s) == std::future_status::deferred) closed.wait();
}

}  // namespace penstock
