#pragma once

#include <deque>
#include <set>

#include "kafka/fetch_monitor.h"
#include "kafka/fetcher.h"
#include "kafka/log_probe.h"

namespace penstock::kafka {

// Keeps a position in one log from being used in another of the same name. librdkafka goes on at
// the old offset when a topic is recreated, and older versions know no topic ids. So
// after an assignment and after each interruption of the fetches, a partition's chunks are held
// back until its log is seen to still hold the last record that was read.
//
// Reads and pauses go through here to the fetcher. Used by the consumer thread, which it does not
// hold up while a broker is away. Only kafka/ includes this.
class LogGuard {
 public:
  enum class State : uint8_t {
    intact,     // as far as is known
    missing,    // the partition does not exist now
    too_short,  // the log ends before the last record; an outdated leader may say so for a moment
    replaced,   // nothing is read until restart()
  };

  LogGuard(const SourceSettings& settings, Fetcher& fetcher, const FetchMonitor& monitor,
           std::function<void()> wake)
      : fetcher_(fetcher),
        monitor_(monitor),
        wake_(wake),
        probe_(settings, std::move(wake)),
        log_(settings.log) {}

  // Without a fingerprint, the log is taken for the right one as it is found.
  void add(const Partition& partition, Offset start, std::optional<Fingerprint> fingerprint);
  void remove(const std::vector<Partition>& partitions);
  Result<> seek(const Partition& partition, Offset offset);
  // Reads a replaced log from its beginning.
  Result<> restart(const Partition& partition, Offset beginning);
  void set_paused(const Partition& partition, bool paused);
  // Has the log checked at once.
  void doubt(const Partition& partition);

  // Asks the questions that are due, and takes their answers.
  Result<> poll();
  Source::Chunks read(size_t bytes);

  // See `LogProbe::client`.
  Result<Client*> second_client() { return probe_.client(); }

  [[nodiscard]] State state(const Partition& partition) const;
  [[nodiscard]] const std::set<Partition>& replaced() const { return replaced_; }
  // Whether an assignment's or a doubt's check has yet to come to a result.
  [[nodiscard]] bool is_in_doubt(const Partition& partition) const;
  // The same for any partition that exists.
  [[nodiscard]] bool has_doubts() const;
  // Of the last record that read() has returned, or else of one near the start.
  [[nodiscard]] std::optional<Fingerprint> fingerprint(const Partition& partition) const;

 private:
  // A level is the number of interruptions and doubts so far. A check that is begun at one level,
  // and passes, vouches for all that is read up to the next.
  using Level = uint64_t;

  struct HeldChunk {
    Level level = 0;
    std::shared_ptr<Chunk> chunk;
  };
  struct ProbeRequest {
    Level level = 0;
    uint64_t doubts = 0;
    Fingerprint expected;
    bool is_unseen = false;
  };
  struct Log {
    State state = State::intact;
    // Empty at offset 0, which is right for any log.
    std::optional<Fingerprint> last;
    // Only the offset of `last` is known yet.
    bool is_unseen = false;
    uint64_t doubts = 0;
    uint64_t cleared_doubts = 0;
    Level confirmed = 0;
    std::optional<ProbeRequest> question;
    TimePoint not_before;
    TimePoint too_short_since;
    std::deque<HeldChunk> held;
    TimePoint held_since;
    bool is_paused = false;
    // Paused to bound what is held.
    bool is_throttled = false;
  };
  using Logs = std::map<Partition, Log>;

  [[nodiscard]] Level level_of(const Log& log) const {
    return monitor_.interruptions() + log.doubts;
  }
  void admit(std::shared_ptr<Chunk> chunk, Source::Chunks& chunks);
  static void pass_on(Log& log, std::shared_ptr<Chunk> chunk, Source::Chunks& chunks);
  void release_confirmed(size_t bytes, Source::Chunks& chunks);
  bool makes_room();
  void drop_held(const Partition& partition, Log& log);
  void apply_pause(const Partition& partition, Log& log, bool is_paused, bool is_throttled);
  Result<> ask_what_is_due(TimePoint now);
  Result<bool> is_same_log(const LogProbe::ProbeResult& answer, const Fingerprint& expected);
  void take(const LogProbe::ProbeResult& answer, TimePoint now);
  void condemn(const Partition& partition, Log& log);

  Fetcher& fetcher_;
  const FetchMonitor& monitor_;
  std::function<void()> wake_;
  LogProbe probe_;
  Logs logs_;
  // The partitions that have chunks held back, and the size of those.
  std::set<Partition> holding_;
  size_t held_bytes_ = 0;
  std::set<Partition> replaced_;
  std::set<std::string> compacted_;
  TimePoint next_questions_;
  TimePoint next_sweep_;
  Logger log_;
  LogThrottle throttle_{log_};
};

}  // namespace penstock::kafka
