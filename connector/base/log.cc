#include "base/log.h"

#include <atomic>

#include "base/log_output.h"
#include "base/text.h"
#include "base/units.h"

namespace penstock {

struct Logger::State {
  LogOutput* output = nullptr;
  std::atomic<LogLevel> level = LogLevel::info;
  std::atomic<LogFormat> format = LogFormat::text;
  Secrets secrets;
  // Guards the rest.
  std::mutex mutex;
  std::string pipeline;
  std::vector<LogLine> problems;
};

Logger::Logger(LogOutput& output) : state_(std::make_shared<State>()) { state_->output = &output; }

void Logger::configure(LogLevel level, LogFormat format) const {
  state_->level = level;
  state_->format = format;
}

void Logger::set_pipeline(const std::string& name) const {
  const std::scoped_lock lock{state_->mutex};
  state_->pipeline = secrets().shown(name);
}

LogOutput& Logger::output() const { return *state_->output; }

LogLevel Logger::level() const { return state_->level; }

LogFormat Logger::format() const { return state_->format; }

const Secrets& Logger::secrets() const { return state_->secrets; }

std::vector<LogLine> Logger::latest_problems() const {
  const std::scoped_lock lock{state_->mutex};
  return state_->problems;
}

void Logger::write(LogLevel level, std::string message) const {
  constexpr size_t problems_kept = 20;
  if (level < state_->level) return;
  std::string shown = secrets().shown(std::move(message));
  std::unique_lock lock{state_->mutex};
  if (level >= LogLevel::warn) {
    auto& problems = state_->problems;
    if (problems.size() == problems_kept) problems.pop_back();
    problems.insert(problems.begin(), {wall_time(), level, shown});
  }
  const std::string pipeline = state_->pipeline;
  lock.unlock();
  state_->output->write(level, format(), pipeline, shown);
}

void LogThrottle::write(LogLevel level, std::string message) {
  if (level < log_.level()) return;
  if (log_.level() != LogLevel::debug) {
    const std::scoped_lock lock{mutex_};
    if (const auto now = Clock::now(); now >= window_end_) {
      window_end_ = now + std::chrono::seconds{10};
      written_ = 0;
    }
    if (written_ >= burst_) {
      ++left_out_;
      return;
    }
    ++written_;
    if (left_out_ > 0) {
      message += fmt::format(" ({} like this left out)", count_of(left_out_, "earlier line"));
      left_out_ = 0;
    }
  }
  log_.write(level, std::move(message));
}

}  // namespace penstock
