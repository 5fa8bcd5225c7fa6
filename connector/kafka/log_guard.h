#pragma once

#include <deque>
#include <set>

#include "kafka/fetch_monitor.h"
#include "kafka/fetcher.h"
#include "kafka/log_probe.h"

namespace penstock::kafka {

// Keeps an offset of a deleted topic from being used in a new topic of the same name. librdkafka
// goes on at the old offset when a topic is recreated, and older versions know no topic ids. So
// after an assignment and after each interruption of the fetches, a partition's chunks are held
// back until a check shows that its log still has the last record that was read.
//
// Reads and pauses go through the guard to the fetcher. Used by the consumer thread. The guard does
// not block that thread while a broker is down. Only kafka/ includes this.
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

  // Without a fingerprint, the guard trusts the log that it finds.
  void add(const Partition& partition, Offset start, std::optional<Fingerprint> fingerprint);
  void remove(const std::vector<Partition>& partitions);
  Result<> seek(const Partition& partition, Offset offset);
  // Drops what is held back, and fetches it again. Unlike seek(), it keeps a pause.
  Result<> reread(const Partition& partition);
  // Reads a replaced log from its beginning.
  Result<> restart(const Partition& partition, Offset beginning);
  void set_paused(const Partition& partition, bool paused);
  // Makes a check of the partition's log due at once.
  void doubt(const Partition& partition);

  // A broker has called the partition's position out of range. Nothing of it is read until
  // take_refusals() has returned it.
  void note_refusal(const Partition& partition);
  struct Refusal {
    Partition partition;
    // The end of the last chunk that read() has returned.
    Offset position = 0;
    // The log does hold the position, as when the broker is a former leader with an outdated log.
    bool is_mistaken = false;
  };
  // The refusals whose check has a result. Those of replaced logs are dropped.
  [[nodiscard]] std::vector<Refusal> take_refusals();

  // Starts the checks that are due, and handles the results that have arrived.
  Result<> poll();
  Source::Chunks read(size_t bytes);

  // See `LogProbe::client`.
  Result<Client*> second_client() { return probe_.client(); }

  [[nodiscard]] State state(const Partition& partition) const;
  [[nodiscard]] const std::set<Partition>& replaced() const { return replaced_; }
  // Whether a check that add() or doubt() asked for has no result yet.
  [[nodiscard]] bool is_in_doubt(const Partition& partition) const;
  // Whether any partition that exists is in doubt.
  [[nodiscard]] bool has_doubts() const;
  // The fingerprint of the last record that read() has returned, or else of a record near the start
  // offset.
  [[nodiscard]] std::optional<Fingerprint> fingerprint(const Partition& partition) const;

 private:
  // A level is the number of interruptions and doubts so far. A check that begins at some level and
  // passes confirms all chunks that are read before the level rises again.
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
    Offset position = 0;
    // As of the last check that passed.
    bool holds_position = false;
    // The record that checks look for. Empty at offset 0, which is valid in any log.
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
    // Paused by the guard, to limit the memory of held chunks.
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
  // The partitions that have chunks held back, and the total size of those chunks.
  std::set<Partition> holding_;
  size_t held_bytes_ = 0;
  std::set<Partition> replaced_;
  std::set<Partition> refused_;
  std::set<std::string> compacted_;
  TimePoint next_questions_;
  TimePoint next_sweep_;
  Logger log_;
  LogThrottle throttle_{log_};
};

}  // namespace penstock::kafka
