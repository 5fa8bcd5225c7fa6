#pragma once

#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "delivery/admission.h"

namespace penstock {

// Keeps the promise: decides what is written where and when, and how far each partition may be
// committed. The commit never passes a record that some sink lacks, unless the dead-letter topic
// has it.
//
// It does no I/O, has no thread and reads no clock. Not thread-safe; but the items and letters of
// a job or letter batch that is out may be read from any thread until it is settled.
class Delivery : private SinkScheduler::Owner, private Admission::Owner {
 public:
  enum class Leaving : uint8_t {
    stop,    // waits for a sink that is down, if another has gone ahead of it
    revoke,  // does not wait for a sink that is down
  };
  // How far delivery goes on. A reload needs it at rest.
  enum class Mode : uint8_t {
    running,
    finishing,  // admits nothing, flushes what is staged, and probes no destination that is down
    holding,    // starts no write either
  };

  Delivery(DeliveryPolicy policy, DeliveryObserver& observer, uint64_t seed);
  Delivery(const Delivery&) = delete;
  Delivery& operator=(const Delivery&) = delete;
  virtual ~Delivery() = default;

  // An assignment's life: open, accept its processed chunks in order, drain, release.
  void open(Epoch epoch, Assignment assignment);
  // A processed chunk of a released assignment is ignored, and so is one above the drain offset of
  // a draining one.
  void accept(Epoch epoch, std::unique_ptr<ProcessedChunk> chunk, TimePoint now);
  // The lowest unfinished offset.
  [[nodiscard]] Offset committable(Epoch epoch) const;
  // The same, but counting staged records as finished.
  [[nodiscard]] Offset processed(Epoch epoch) const { return partitions_.at(epoch)->processed(); }
  // Flushes the staged records as soon as every record below `offset` is staged.
  void flush_at(Epoch epoch, Offset offset) { partitions_.at(epoch)->flush_at(offset); }
  // Whether a sink has had another owner for the partition. Nothing more of it is written.
  [[nodiscard]] bool is_fenced(Epoch epoch) const {
    return partitions_.at(epoch)->phase() == PartitionState::Phase::fenced;
  }
  // Drains to the drain offset: the highest offset that any sink has, or is writing. All up to it
  // is finished and nothing above it is begun, so that the next owner repeats nothing.
  void drain(Epoch epoch, Leaving why);
  // The offset below which a draining assignment still needs processed chunks, if it needs any.
  // Only after a reload can the drain offset lie beyond what was accepted.
  [[nodiscard]] std::optional<Offset> awaited_end(Epoch epoch) const;
  // No processed chunk will come from `offset` on, so the drain stops short of its drain offset.
  void end_drain_at(Epoch epoch, Offset offset);
  // Whether there is nothing more to wait for.
  [[nodiscard]] bool drained(Epoch epoch);
  // Whether the drain has stopped waiting for a sink that is down, short of the drain offset.
  [[nodiscard]] bool will_repeat(Epoch epoch) const;
  // Forgets the assignments, drained or not. The results of their writes in flight are ignored.
  void release(std::span<const Epoch> epochs, TimePoint now);

  // No mode drops anything, so a reload that is refused goes back to `running`.
  void set_mode(Mode mode);
  // Whether no write is in flight, and in this mode none will start.
  [[nodiscard]] bool is_at_rest(TimePoint now);
  // The assignment with which a delivery of `next` goes on. Requires this one at rest. Fails, with
  // the cause and the remedy, if the change could lose or repeat a record.
  [[nodiscard]] Result<Assignment> carry_over(Epoch epoch, const DeliveryPolicy& next) const;

  // When take() may next have a job for the sink. Any other call can change it.
  [[nodiscard]] std::optional<TimePoint> due(size_t sink) const;
  // Null if there is nothing to write now. Each job must be settled.
  std::unique_ptr<Job> take(size_t sink, TimePoint now);
  void settle(size_t sink, std::unique_ptr<Job> job, const WriteResult& result, TimePoint now);

  // Likewise for the dead-letter topic.
  [[nodiscard]] std::optional<TimePoint> letters_due() const;
  std::unique_ptr<DeadLetterBatch> take_letters(TimePoint now);
  void settle_letters(std::unique_ptr<DeadLetterBatch> letter_batch,
                      std::span<const SinkResult<>> results, TimePoint now);

  // Call a few times a second.
  void tick(TimePoint now);

  [[nodiscard]] std::optional<Outage> outage(size_t sink) const {
    return schedulers_[sink].health().outage();
  }
  [[nodiscard]] std::optional<Outage> letters_outage() const { return letters_.health().outage(); }

  // The most records that the source, one step or one sink has rejected since it last passed one.
  // After a halt for `stop_after`, it is no less than that.
  [[nodiscard]] size_t rejected_in_a_row() const;

  // Why the pipeline must stop, if it must. Every assignment is then draining.
  [[nodiscard]] const std::optional<std::string>& halt_reason() const { return halt_reason_; }

 private:
  void dead_letter(PartitionState& state, DeadLetter letter, size_t in_a_row) override;
  void halt(std::string reason) override;
  void count_rejection(PartitionState& state, const DeadLetter& letter, size_t in_a_row) override;
  void queue_rejection(PartitionState& state, const DeadLetter& letter) override;

  [[nodiscard]] bool tolerates(size_t letters_in_a_row) const {
    return policy_.dead_letters_enabled && letters_in_a_row < policy_.stop_after;
  }
  void halt_at(PartitionState& state, const DeadLetter& letter, size_t in_a_row);
  void queue_letter(PartitionState& state, DeadLetter letter);
  [[nodiscard]] bool holds_back(const Health& destination) const {
    return mode_ == Mode::holding || (mode_ == Mode::finishing && destination.is_down());
  }
  [[nodiscard]] bool is_hurried() const { return is_any_draining_ || mode_ != Mode::running; }
  void admit(TimePoint now);

  const DeliveryPolicy policy_;
  DeliveryObserver& observer_;
  std::map<Epoch, std::unique_ptr<PartitionState>> partitions_;
  // Released, but still named by a job or a letter.
  std::vector<std::unique_ptr<PartitionState>> retired_;
  std::deque<SinkScheduler> schedulers_;
  DeadLetterQueue letters_;
  bool letters_given_up_ = false;
  Admission admission_{schedulers_, letters_, *this};
  bool is_any_draining_ = false;
  Mode mode_ = Mode::running;
  std::optional<std::string> halt_reason_;
  size_t rejected_at_halt_ = 0;
};

}  // namespace penstock
