#include "runtime/lanes.h"

#include <pthread.h>

#include <random>

#include "base/resources.h"

namespace penstock {
namespace {

using namespace std::chrono_literals;

constexpr Duration letter_timeout = 30s;

// A write that fails while there is no descriptor left says nothing about its records.
WriteResult unless_out_of_descriptors(WriteResult result) {
  if (result && result->failed.empty()) return result;
  const auto has_room = check_free_descriptors();
  if (has_room) return result;
  return std::unexpected(Failure{Verdict::fatal, "descriptor_limit", has_room.error()});
}

}  // namespace

Lanes::Lanes(const Plan& plan, const SinkContext& context,
             std::unique_ptr<DeadLetterWriter> letters, Reporter& reporter,
             std::function<void()> on_progress)
    : plan_(plan),
      on_progress_(std::move(on_progress)),
      reporter_(reporter),
      delivery_(plan.delivery, reporter_, std::random_device{}()),
      work_(plan.sinks.size() + 1) {
  try {
    for (size_t sink = 0; sink < plan.sinks.size(); ++sink) {
      SinkContext own = context;
      own.on_table_commit =
          std::bind_front(&Reporter::on_table_commit, &reporter_, plan.delivery.sinks[sink].name);
      auto writers = plan.sinks[sink].sink->open(own, plan.delivery.sinks[sink].concurrency);
      for (size_t lane = 0; lane < writers.size(); ++lane) {
        threads_.push_back(try_start_thread(
            [this, sink, lane, writer = LaneWriter{std::move(writers[lane]), context}]() mutable {
              run_sink(sink, writer, lane == 0);
            }));
      }
    }
    if (letters) {
      threads_.push_back(
          try_start_thread([this, writer = std::move(letters)] { run_letters(*writer); }));
    }
  } catch (...) {
    close();
    throw;
  }
}

Lanes::~Lanes() { close(); }

void Lanes::start() {
  const std::scoped_lock lock{mutex_};
  is_started_ = true;
  started_.notify_all();
}

void Lanes::close() {
  const std::scoped_lock lock{mutex_};
  is_closing_ = true;
  started_.notify_all();
  for (auto& work : work_) work.notify_all();
}

bool Lanes::await_start() {
  std::unique_lock lock{mutex_};
  started_.wait(lock, [this] { return is_started_ || is_closing_; });
  return !is_closing_;
}

void Lanes::notify(std::optional<size_t> except) {
  for (size_t sink = 0; sink < plan_.sinks.size(); ++sink) {
    if (sink != except && delivery_.due(sink)) work_[sink].notify_one();
  }
  if (delivery_.letters_due()) work_.back().notify_one();
}

void Lanes::run_sink(size_t sink, LaneWriter& writer, bool prepares) {
  pthread_setname_np(pthread_self(), "lane");
  if (!await_start()) return;
  const SinkPolicy& policy = plan_.delivery.sinks[sink];
  if (const auto ready = prepares ? writer.prepare(Clock::now() + policy.timeout) : SinkResult<>{};
      !ready) {
    plan_.log.warn(R"(sink "{}" is not ready: {})", policy.name, ready.error().message);
  }
  std::unique_lock lock{mutex_};
  while (!is_closing_) {
    auto job = delivery_.take(sink, Clock::now());
    if (!job) {
      work_[sink].wait(lock, delivery_.due(sink));
      continue;
    }
    if (delivery_.due(sink)) work_[sink].notify_one();
    lock.unlock();
    const TimePoint started = Clock::now();
    const WriteResult result =
        unless_out_of_descriptors(writer.write(*job, started + policy.timeout));
    reporter_.on_write(&policy, Clock::now() - started);
    lock.lock();
    delivery_.settle(sink, std::move(job), result, Clock::now());
    notify(sink);
    on_progress_();
  }
}

void Lanes::run_letters(DeadLetterWriter& writer) {
  pthread_setname_np(pthread_self(), "dead letters");
  if (!await_start()) return;
  if (const auto ready = writer.prepare(Clock::now() + letter_timeout); !ready) {
    plan_.log.warn("the dead-letter topic is not ready: {}", ready.error().message);
  }
  std::unique_lock lock{mutex_};
  while (!is_closing_) {
    auto letter_batch = delivery_.take_letters(Clock::now());
    if (!letter_batch) {
      work_.back().wait(lock, delivery_.letters_due());
      continue;
    }
    lock.unlock();
    const TimePoint started = Clock::now();
    const auto results = writer.write(letter_batch->letters(), started + letter_timeout);
    reporter_.on_write(nullptr, Clock::now() - started);
    lock.lock();
    delivery_.settle_letters(std::move(letter_batch), results, Clock::now());
    notify();
    on_progress_();
  }
}

}  // namespace penstock
