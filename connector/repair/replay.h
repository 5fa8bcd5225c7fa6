#pragma once

#include <atomic>

#include "repair/letter_box.h"
#include "repair/round.h"
#include "repair/tally.h"
#include "repair/trail_writer.h"

namespace penstock {

struct ReplayOrders {
  LetterFilter filter;
  // `pipeline`, `original` or a topic.
  std::string to = "pipeline";
  // Also the letters that were replayed before.
  bool again = false;
  bool executes = false;
  // Gets each letter's event, once it is durable. Without `executes`, each that is planned.
  std::function<Result<>(std::span<const Receipt>)> report;
};

struct ReplayOutcome {
  // What is to be replayed, each failure once.
  Tally planned;
  uint64_t replayed_before = 0;
  // Letters that cannot be replayed, and stay pending.
  Omissions left;
  // The rest of the topic.
  Omissions foreign;
  ReplayRun run;

  // Some records failed again, and are new dead letters.
  [[nodiscard]] bool has_failures() const { return run.results.contains("failed"); }
};

// Sends a pipeline's dead letters again, a round at a time. A letter counts as replayed once the
// trail says so, which it does only after the record is durable or a dead letter again.
// The destructor waits for writes in flight.
class Replay {
 public:
  // Once `stops` is set, it finishes what is begun and fails.
  Replay(Plan plan, kafka::Browser& browser, ReplayOrders orders, const std::atomic<bool>& stops);

  // Call each once, in turn. With `executes`, the first takes the turn on the trail.
  Result<> survey();
  Result<> execute();
  // Call at the end, with the error if there was one.
  Result<> finish(const Result<>& result);

  [[nodiscard]] const ReplayOutcome& outcome() const { return outcome_; }

 private:
  [[nodiscard]] bool is_to_pipeline() const { return orders_.to == "pipeline"; }
  Result<> read_stored_offsets();
  // Empty if the letter can be replayed.
  [[nodiscard]] std::string obstacle_to(const StoredLetter& letter) const;
  Result<> consider(const StoredLetter& letter);
  Result<> take(const StoredLetter& letter);
  // For a letter that needs no round.
  Result<> settle_at_once(const StoredLetter& letter, Errand& errand, const char* result);
  // Whether a reset has had the pipeline read the letter's record again, or only pass its offset.
  enum class Reread : uint8_t { no, yes, is_gone };
  Result<Reread> reread_after_reset(const StoredLetter& letter, const Register::Entry& entry);
  // Null if the log no longer has it.
  Result<std::shared_ptr<Chunk>> read_original(const StoredLetter& letter, int32_t replay);
  Result<> deliver_round();
  Result<> record(std::span<const Receipt> receipts, bool is_on_trail);

  std::shared_ptr<const Plan> plan_;
  kafka::Browser& browser_;
  ReplayOrders orders_;
  const std::atomic<bool>& stops_;
  ReplayOutcome outcome_;
  Trail trail_;
  TrailWriter trail_writer_;
  std::optional<LetterBox> letters_;
  // Of the exactly-once sinks, by their names.
  std::map<std::string, Offsets> stored_offsets_;
  // For the records that are read from their own topic.
  std::unique_ptr<kafka::Browser> originals_;
  Round round_;
  size_t round_bytes_ = 0;
  uint64_t taken_ = 0;
  log::Throttle progress_{1};
  std::unique_ptr<Courier> courier_;
};

}  // namespace penstock
