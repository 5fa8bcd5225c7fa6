#pragma once

#include <deque>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "delivery/letter_queue.h"
#include "delivery/outlet.h"

namespace penstock {

// Keeps the promise: decides what is written where and when, and how far each partition may be
// committed. The commit never passes a record that some sink lacks, unless the dead-letter topic
// has it.
//
// It does no I/O, has no thread and reads no clock. Not thread-safe; but the items and letters of
// a job or mailing that is out may be read from any thread until it is settled.
class Delivery : private Outlet::Owner {
 public:
  enum class Leaving : uint8_t {
    stop,    // waits for a sink that is down, if another has gone ahead of it
    revoke,  // does not
    reload,  // waits only for its write in flight
  };

  Delivery(DeliveryPolicy policy, DeliveryObserver& observer, uint64_t seed);
  Delivery(const Delivery&) = delete;
  Delivery& operator=(const Delivery&) = delete;
  virtual ~Delivery() = default;

  // An assignment's life: open, accept its parcels in order, drain, release.
  void open(Epoch epoch, Assignment assignment);
  // A parcel of a draining or released assignment is ignored.
  void accept(Epoch epoch, std::unique_ptr<Parcel> parcel, TimePoint now);
  // The lowest unfinished offset.
  [[nodiscard]] Offset committable(Epoch epoch) const;
  // The same, but counting staged records as finished.
  [[nodiscard]] Offset processed(Epoch epoch) const { return flows_.at(epoch)->processed(); }
  // Has what is staged below `offset` made durable as soon as it is all there.
  void flush_at(Epoch epoch, Offset offset) { flows_.at(epoch)->flush_at = offset; }
  // Whether a sink has had another owner for the partition. Nothing more of it is written.
  [[nodiscard]] bool is_fenced(Epoch epoch) const { return flows_.at(epoch)->is_fenced; }
  // Drains to a cut: the highest offset that any sink has, or is writing. All up to it is
  // finished and nothing above it is begun, so that the next owner repeats nothing.
  void drain(Epoch epoch, Leaving why);
  // Whether there is nothing more to wait for.
  [[nodiscard]] bool drained(Epoch epoch);
  // Whether the drain has stopped waiting for a sink that is down, short of the cut.
  [[nodiscard]] bool will_repeat(Epoch epoch) const;
  // The assignment with which another delivery goes on where this one has drained.
  [[nodiscard]] Assignment sequel(Epoch epoch) const;
  // Forgets the assignments, drained or not. The results of their writes in flight are ignored.
  void release(std::span<const Epoch> epochs, TimePoint now);

  // When take() may next have a job for the sink. Any other call can change it.
  [[nodiscard]] std::optional<TimePoint> due(size_t sink) const;
  // Null if there is nothing to write now. Each job must be settled.
  std::unique_ptr<Job> take(size_t sink, TimePoint now);
  void settle(size_t sink, std::unique_ptr<Job> job, const WriteResult& result, TimePoint now);

  // Likewise for the dead-letter topic.
  [[nodiscard]] std::optional<TimePoint> letters_due() const;
  std::unique_ptr<Mailing> take_letters(TimePoint now);
  void settle_letters(std::unique_ptr<Mailing> mailing, std::span<const SinkResult<>> results,
                      TimePoint now);

  // Call a few times a second.
  void tick(TimePoint now);

  [[nodiscard]] std::optional<Outage> outage(size_t sink) const {
    return outlets_[sink].health().outage();
  }
  [[nodiscard]] std::optional<Outage> letters_outage() const { return letters_.health().outage(); }

  // Why the pipeline must stop, if it must. Every assignment is then draining.
  [[nodiscard]] const std::optional<std::string>& halt_reason() const { return halt_reason_; }

 private:
  void dead_letter(Flow& flow, DeadLetter letter, size_t in_a_row) override;
  void halt(std::string reason) override;
  // Whether the letter may be written. Halts the pipeline where the settings say so.
  bool permit(Flow& flow, const DeadLetter& letter, size_t in_a_row);
  void post(Flow& flow, DeadLetter letter);
  void count_rejections(Flow& flow, const Parcel& parcel);
  void admit(TimePoint now);
  // Lets through what the sinks have room for. Returns whether that was anything.
  bool admit(Flow& flow, TimePoint now);
  bool admit_record(Flow& flow, Flow::Held& held, Offset offset, TimePoint now);

  const DeliveryPolicy policy_;
  DeliveryObserver& observer_;
  std::map<Epoch, std::unique_ptr<Flow>> flows_;
  // Released, but still named by a job or a letter.
  std::vector<std::unique_ptr<Flow>> retired_;
  std::deque<Outlet> outlets_;
  LetterQueue letters_;
  bool letters_given_up_ = false;
  // Flows with records that the sinks had no room for, longest waiting first.
  std::list<Flow*> waiting_;
  // For each station.
  std::vector<size_t> rejected_in_a_row_;
  bool is_any_draining_ = false;
  std::optional<std::string> halt_reason_;
};

}  // namespace penstock
