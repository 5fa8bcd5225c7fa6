#include "base/log.h"

#include <spdlog/logger.h>
#include <spdlog/pattern_formatter.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cstdio>

#include "base/machine.h"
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

spdlog::logger& logger() {
  static spdlog::logger instance = [] {
    spdlog::logger made{"penstock", std::make_shared<spdlog::sinks::stderr_sink_st>()};
    made.set_level(spdlog::level::debug);
    made.set_formatter(formatter_for(Format::text));
    return made;
  }();
  return instance;
}

}  // namespace

void configure(Level level, Format format) {
  const std::scoped_lock lock{output_mutex};
  threshold = level;
  line_format = format;
  logger().set_formatter(formatter_for(format));
}

void write(Level level, std::string message) {
  constexpr std::array levels{spdlog::level::debug, spdlog::level::info, spdlog::level::warn,
                              spdlog::level::err};
  if (level < threshold) return;
  std::string line = secrets::shown(std::move(message));
  const std::scoped_lock lock{output_mutex};
  if (level >= Level::warn) {
    if (problems.size() == problems_kept) problems.pop_back();
    problems.insert(problems.begin(), {wall_time(), level, line});
  }
  if (line_format == Format::json) append_json_string(line, std::exchange(line, {}));
  if (!progress_line.empty()) std::fputs(erase_line, stderr);
  logger().log(levels.at(std::to_underlying(level)), spdlog::string_view_t{line});
  std::fputs(progress_line.c_str(), stderr);
}

std::vector<Line> latest_problems() {
  const std::scoped_lock lock{output_mutex};
  return problems;
}

bool can_show_progress() { return line_format == Format::text && isatty(STDERR_FILENO) == 1; }

void show_progress(std::string line) {
  const std::scoped_lock lock{output_mutex};
  if (line == progress_line) return;
  progress_line = std::move(line);
  std::fputs((erase_line + progress_line).c_str(), stderr);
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
