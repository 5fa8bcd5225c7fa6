#include "base/log_output.h"

#include <spdlog/pattern_formatter.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <functional>
#include <thread>

#include "base/json_text.h"
#include "base/machine.h"
#include "base/output_queue.h"
#include "base/text.h"
#include "base/units.h"

namespace penstock {
namespace {

constexpr const char* erase_line = "\r\x1b[K";
constexpr const char* text_pattern = "%Y-%m-%dT%H:%M:%S.%eZ %-7l %v";
constexpr const char* json_pattern = R"({"time":"%Y-%m-%dT%H:%M:%S.%eZ","level":"%l",%v})";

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

std::unique_ptr<spdlog::formatter> formatter_for(const std::string& pattern, bool for_journal) {
  auto formatter = std::make_unique<spdlog::pattern_formatter>(spdlog::pattern_time_type::utc);
  formatter->add_flag<JournalLevel>('*').set_pattern((for_journal ? "%*" : "") + pattern);
  return formatter;
}

bool is_journal(int descriptor) {
  struct stat stream{};
  return fstat(descriptor, &stream) == 0 &&
         environment("JOURNAL_STREAM") == fmt::format("{}:{}", stream.st_dev, stream.st_ino);
}

}  // namespace

struct LogOutput::Formatters {
  std::unique_ptr<spdlog::formatter> text;
  std::unique_ptr<spdlog::formatter> json;
};

LogOutput::LogOutput()
    : goes_to_journal_(is_journal(STDERR_FILENO)), formatters_(std::make_unique<Formatters>()) {
  formatters_->text = formatter_for(goes_to_journal_ ? "%v" : text_pattern, goes_to_journal_);
  formatters_->json = formatter_for(json_pattern, goes_to_journal_);
}

LogOutput::~LogOutput() = default;

std::string LogOutput::to_line(LogLevel level, std::string_view pipeline,
                               std::string_view message) const {
  constexpr std::array levels{spdlog::level::debug, spdlog::level::info, spdlog::level::warn,
                              spdlog::level::err};
  const bool is_json = format_ == LogFormat::json;
  std::string text;
  if (!pipeline.empty())
    text = is_json ? fmt::format(R"("pipeline":{},)", json_string(pipeline))
                   : fmt::format("[{}] ", pipeline);
  text += is_json ? R"("message":)" + json_string(message) : std::string{message};
  spdlog::memory_buf_t line;
  (is_json ? formatters_->json : formatters_->text)
      ->format({"penstock", levels.at(std::to_underlying(level)), text}, line);
  return {line.data(), line.size()};
}

// `lock` keeps the lines in order, and is given up before any wait for the queue.
void LogOutput::send(std::unique_lock<std::mutex> lock, std::string text) {
  OutputQueue* const queue = queue_;
  if (queue == nullptr) return write_text(STDERR_FILENO, text);
  queue->push(std::move(text));
  lock.unlock();
  queue->wait_briefly();
}

std::string LogOutput::note_gap(uint64_t lines) {
  const std::scoped_lock lock{mutex_};
  return to_line(LogLevel::warn, "",
                 fmt::format("the log lacks {} here, since standard error was not read in time",
                             count_of(lines, "line")));
}

void LogOutput::write(LogLevel level, LogFormat format, std::string_view pipeline,
                      std::string_view message) {
  std::unique_lock lock{mutex_};
  format_ = format;
  std::string line = to_line(level, pipeline, message);
  if (!progress_line_.empty()) line = erase_line + line + progress_line_;
  send(std::move(lock), std::move(line));
}

void LogOutput::print(const std::string& line) { send(std::unique_lock{mutex_}, line + '\n'); }

void LogOutput::detach() {
  auto* queue = new OutputQueue{STDERR_FILENO, std::bind_front(&LogOutput::note_gap, this)};
  std::thread{[queue] {
    pthread_setname_np(pthread_self(), "log");
    queue->run();
  }}.detach();
  queue_ = queue;
}

void LogOutput::flush(Deadline deadline) {
  if (OutputQueue* const queue = queue_) queue->wait_until_empty(deadline);
}

void LogOutput::show_progress(std::string line) {
  // On a terminal that is paused, these would push the log's lines out of the queue.
  if (OutputQueue* const queue = queue_; !line.empty() && queue != nullptr && queue->is_stalled())
    return;
  std::unique_lock lock{mutex_};
  if (line == progress_line_) return;
  progress_line_ = std::move(line);
  send(std::move(lock), erase_line + progress_line_);
}

}  // namespace penstock
