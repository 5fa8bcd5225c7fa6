#pragma once

#include <functional>
#include <map>
#include <vector>

#include "delivery/delivery.h"

namespace penstock {

// What a worker makes of one record.
struct Shaped {
  Offset offset = 0;
  uint64_t key = 0;
  // One item for each entry. None means dropped, and a repeat a split.
  std::vector<uint32_t> sinks{0};
  bool is_rejected = false;
};

std::unique_ptr<ProcessedChunk> make_processed_chunk(int partition,
                                                     const std::vector<Shaped>& records,
                                                     Offset end);

std::vector<Offset> offsets_of(Batch batch);

// A delivery with a manual clock, and sinks that are functions. Partition n has epoch n.
class DeliveryRig : private DeliveryObserver {
 public:
  using Offsets = std::vector<Offset>;
  using CallResponse = std::function<WriteResult(Batch)>;

  explicit DeliveryRig(DeliveryPolicy policy);

  void feed(const std::vector<Shaped>& records, int partition = 0,
            std::optional<Offset> end = std::nullopt);
  // Offsets from `first` up to `end`, for all sinks, each with its own key.
  void feed_range(Offset first, Offset end, int partition = 0);

  // Writes at once whatever comes due in that time.
  void run_for(Duration time);
  std::unique_ptr<Job> take(size_t sink = 0) { return delivery.take(sink, now); }
  void settle(std::unique_ptr<Job> job, const WriteResult& result = Written{}, size_t sink = 0);

  [[nodiscard]] Offset committable(int partition = 0) const {
    return delivery.committable(Epoch(partition));
  }
  [[nodiscard]] std::string halt_reason() const { return delivery.halt_reason().value_or(""); }

  struct Sink {
    CallResponse answer = [](Batch) { return Written{}; };
    std::vector<Offsets> tries;
    std::vector<TimePoint> tried_at;
    Offsets accepted;
  };

  TimePoint now = TimePoint{} + std::chrono::hours{1};
  std::vector<Sink> sinks;
  bool letters_are_down = false;
  Offsets lettered;
  std::vector<int> letter_attempts;
  int outages = 0;
  Delivery delivery;

 private:
  void on_dead_letter(const DeadLetter& letter) override;
  void on_outage(const SinkPolicy* /*sink*/, const Failure& /*failure*/, Duration lasted) override {
    if (lasted == Duration{0}) ++outages;
  }
  bool step();

  std::map<int, bool> opened_;
};

}  // namespace penstock
