#include "base/log.h"

#include <spdlog/pattern_formatter.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <thread>

#include "base/log_output.h"
#include "base/machine.h"
#include "base/output_queue.h"
#include "base/secrets.h"
#include "base/text.h"
#include "base/units.h"

namespace penstock::log {
namespace {

constexpr size_t problems_kept = 20;
constexpr const char* erase_line = "\r\x1b[K";
constexpr const char* text_pattern = "%Y-%m-%dT%H:%M:%S.%eZ %-7l %v";
constexpr const char* json_pattern =
    R"({"time":"%Y-%m-%dT%H:%M:%S.%eZ","level":"%l","message":%v})";

std::atomic<Level> threshold = Level::info;
std::atomic<Format> line_format = Format::text;
// Set once, and never destroyed.
std::atomic<OutputQueue*> queue = nullptr;
// Guards the rest, and the formatter.
std::mutex output_mutex;
std::string progress_line;
std::vector<Line> problems;

struct JournalLevel final : spdlog::custom_flag_formatter {
  void format(const spdlog::details::log_msg& line, const std::tm& /*time*/,
              spdlog::memory_buf_t& out) override {
    constexpr std::array priorities{7, 7, 6, 4, 3};
    fmt::format_to(std::back_inserter(out), "<{}>", priorities.at(static_cast<size_t>(line.level)));
  }
  [[nodiscard]] std::unique_ptr<custom_flag_formatter> clone() const override {
    return std::make_unique<JournalLevel>();
  }
};

std::unique_ptr<spdlog::formatter> formatter_for(Format format) {
  const std::string pattern = format == Format::json ? json_pattern
                              : goes_to_journal()    ? "%v"
                                                     : text_pattern;
  auto formatter = std::make_unique<spdlog::pattern_formatter>(spdlog::pattern_time_type::utc);
  formatter->add_flag<JournalLevel>('*').set_pattern((goes_to_journal() ? "%*" : "") + pattern);
  return formatter;
}

std::unique_ptr<spdlog::formatter>& formatter() {
  static auto instance = formatter_for(Format::text);
  return instance;
}

// Requires `output_mutex`.
std::string to_line(Level level, std::string message) {
  constexpr std::array levels{spdlog::level::debug, spdlog::level::info, spdlog::level::warn,
                              spdlog::level::err};
  if (line_format == Format::json) append_json_string(message, std::exchange(message, {}));
  spdlog::memory_buf_t line;
  formatter()->format({"penstock", levels.at(std::to_underlying(level)), message}, line);
  return {line.data(), line.size()};
}

// `lock` keeps the lines in order, and is given up before any wait for the queue.
void output(std::unique_lock<std::mutex> lock, std::string text) {
  OutputQueue* const detached = queue;
  if (detached == nullptr) return write_text(STDERR_FILENO, text);
  detached->push(std::move(text));
  lock.unlock();
  detached->wait_briefly();
}

std::string note_gap(uint64_t lines) {
  const std::scoped_lock lock{output_mutex};
  return to_line(Level::warn,
                 fmt::format("the log lacks {} here, since standard error was not read in time",
                             count_of(lines, "line")));
}

}  // namespace

void configure(Level level, Format format) {
  const std::scoped_lock lock{output_mutex};
  threshold = level;
  line_format = format;
  formatter() = formatter_for(format);
}

void write(Level level, std::string message) {
  if (level < threshold) return;
  std::string shown = secrets::shown(std::move(message));
  std::unique_lock lock{output_mutex};
  if (level >= Level::warn) {
    if (problems.size() == problems_kept) problems.pop_back();
    problems.insert(problems.begin(), {wall_time(), level, shown});
  }
  std::string line = to_line(level, std::move(shown));
  if (!progress_line.empty()) line = erase_line + line + progress_line;
  output(std::move(lock), std::move(line));
}

void print(const std::string& line) { output(std::unique_lock{output_mutex}, line + '\n'); }

void detach_output() {
  auto* made = new OutputQueue{STDERR_FILENO, note_gap};
  std::thread{[made] {
    pthread_setname_np(pthread_self(), "log");
    made->run();
  }}.detach();
  queue = made;
}

void flush(Deadline deadline) {
  if (OutputQueue* const detached = queue) detached->wait_until_empty(deadline);
}

std::vector<Line> latest_problems() {
  const std::scoped_lock lock{output_mutex};
  return problems;
}

bool can_show_progress() { return line_format == Format::text && isatty(STDERR_FILENO) == 1; }

void show_progress(std::string line) {
  // On a terminal that is paused, these would push the log's lines out of the queue.
  if (OutputQueue* const detached = queue;
      !line.empty() && detached != nullptr && detached->is_stalled())
    return;
  std::unique_lock lock{output_mutex};
  if (line == progress_line) return;
  progress_line = std::move(line);
  output(std::move(lock), erase_line + progress_line);
}

void Throttle::write(Level level, std::string message) {
  if (level < threshold) return;
  if (threshold != Level::debug) {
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
  log::write(level, std::move(message));
}

bool goes_to_journal() {
  struct stat stream{};
  static const bool does =
      fstat(STDERR_FILENO, &stream) == 0 &&
      environment("JOURNAL_STREAM") == fmt::format("{}:{}", stream.st_dev, stream.st_ino);
  return does;
}

}  // namespace penstock::log
