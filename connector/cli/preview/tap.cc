#include <sys/resource.h>

#include <thread>

#include "cli/loading.h"
#include "cli/preview/record_printer.h"
#include "cli/preview/selector.h"
#include "cli/process_log.h"

namespace penstock::cli {
namespace {

using namespace std::chrono_literals;

// Reads in rounds, each up to the ends of the partitions. What a round has no time or allowance for
// is skipped without being fetched, so the tap stays live and asks little of the brokers.
class Tap {
 public:
  Tap(const Plan& plan, kafka::TopicReader& reader, Selector& selector, const TapOptions& options)
      : reader_(reader),
        selector_(selector),
        options_(options),
        printer_(plan, !options.is_brief, options.as_json) {}

  Result<> start() {
    auto ends = find_ends();
    if (!ends) return std::unexpected(ends.error());
    positions_ = std::move(*ends);
    process_log().info("following {}; showing up to {} a second",
                       to_string(partitions_of(positions_)), count_of(options_.rate, "record"));
    return {};
  }

  // Until the count is reached, or nobody reads the output. It outlasts an outage of Kafka.
  Result<> follow() {
    for (TimePoint next = Clock::now(); !is_done_; next = std::max(next + 250ms, Clock::now())) {
      std::this_thread::sleep_until(next);
      const auto read = read_round();
      if (!failure_) return failure_;
      if (!read) warnings_.write(LogLevel::warn, read.error());
      report_skipped();
    }
    return {};
  }

 private:
  Result<Offsets> find_ends() {
    if (Clock::now() >= next_refresh_) {
      if (auto known = reader_.refresh(); !known) return std::unexpected(known.error());
      next_refresh_ = Clock::now() + 10s;
    }
    const auto partitions = options_.choice.partitions.apply(reader_);
    return partitions ? reader_.ends(*partitions) : std::unexpected(partitions.error());
  }

  Result<> read_round() {
    const auto ends = find_ends();
    if (!ends) return std::unexpected(ends.error());
    if (Clock::now() >= second_ends_) {
      second_ends_ = Clock::now() + 1s;
      allowance_ = options_.rate;
    }
    Offsets from;
    // A partition that is new starts at 0, and so does one that was made anew.
    for (const auto& [partition, end] : *ends)
      from[partition] = positions_[partition] <= end ? positions_[partition] : 0;
    positions_ = from;
    const Deadline deadline = Clock::now() + 2s;
    bool is_whole = allowance_ > 0;
    const auto read =
        !is_whole ? Result<>{} : reader_.read(from, *ends, [&](const Message& message) {
          positions_[*message.partition] = message.offset + 1;
          return is_whole = show_if_chosen(message) && Clock::now() < deadline;
        });
    if (!read) return read;
    for (const auto& [partition, end] : *ends)
      skipped_ += is_whole ? 0 : static_cast<uint64_t>(end - positions_[partition]);
    positions_ = *ends;
    return {};
  }

  // Returns whether another record may be shown now.
  bool show_if_chosen(const Message& message) {
    const auto is_chosen = selector_.matches(message);
    if (is_chosen == false) return true;
    const auto is_read = is_chosen ? printer_.print(Chunk::of(message)) : is_chosen;
    if (!is_read) failure_ = std::unexpected(is_read.error());
    is_done_ = !is_read.value_or(false) || ++shown_ == options_.count;
    return --allowance_ > 0 && !is_done_;
  }

  void report_skipped() {
    if (skipped_ == 0 || is_done_ || Clock::now() < next_report_) return;
    next_report_ = Clock::now() + 5s;
    process_log().info("skipped about {} to stay within --rate and keep up",
                       count_of(std::exchange(skipped_, 0), "record"));
  }

  kafka::TopicReader& reader_;
  Selector& selector_;
  const TapOptions& options_;
  RecordPrinter printer_;
  Offsets positions_;
  TimePoint next_refresh_;
  TimePoint second_ends_;
  size_t allowance_ = 0;
  size_t shown_ = 0;
  uint64_t skipped_ = 0;
  TimePoint next_report_;
  bool is_done_ = false;
  Result<> failure_;
  LogThrottle warnings_{process_log(), 1};
};

}  // namespace

int tap(const TapOptions& options) {
  // It may share a machine with the pipeline. The threads that start later inherit this.
  setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + 10);
  auto plan = load_for_running(options.file, {.unneeded = {"sinks", "admin"}});
  if (!plan) return wrong_usage;
  if (plan->has_look_up_other_than_get() && !options.sends_look_ups)
    return report(look_up_warning, wrong_usage);
  make_impatient(*plan);
  const auto selector = Selector::create(*plan, options.choice);
  if (!selector) return report(selector.error(), wrong_usage);
  const auto reader = kafka::TopicReader::open(plan->source);
  if (!reader) return report(reader.error());
  Tap live{*plan, **reader, **selector, options};
  auto followed = live.start();
  if (followed) followed = live.follow();
  return followed ? done : report(followed.error());
}

}  // namespace penstock::cli
