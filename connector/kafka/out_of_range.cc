#include "kafka/out_of_range.h"

#include "kafka/starts.h"

namespace penstock::kafka {

using namespace std::chrono_literals;

// A log that has lost only transaction markers still has its last record, and is refused for good.
bool OutOfRange::has_lasted(const LogGuard::Refusal& refusal, TimePoint now) {
  constexpr Duration patience = 30s;
  constexpr size_t fewest_refusals = 5;
  Streak& streak = streaks_[refusal.partition];
  if (streak.position != refusal.position || now > streak.last + 2 * patience)
    streak = {refusal.position, now};
  streak.last = now;
  return ++streak.count >= fewest_refusals && now > streak.first + patience;
}

Result<uint64_t> OutOfRange::poll() {
  const bool stops = settings_.out_of_range == Reset::error;
  uint64_t resets = 0;
  for (const LogGuard::Refusal& refusal : guard_.take_refusals()) {
    const TimePoint now = Clock::now();
    if (!refusal.is_mistaken || has_lasted(refusal, now)) {
      if (stops) final_ = refusal;
      resets += stops ? 0 : 1;
      continue;
    }
    throttle_.write(
        LogLevel::warn,
        fmt::format("a broker has refused offset {} of {}, which the log does hold; {}",
                    refusal.position, to_string(refusal.partition),
                    stops ? "rejoining the group to read on" : "reading on from there"));
    if (stops) {
      rejoin_at_ = rejoin_at_.value_or(now + 1s);
    } else if (auto moved = guard_.reread(refusal.partition); !moved) {
      return std::unexpected(std::move(moved.error()));
    }
  }
  // A recreated topic has another remedy.
  if (!final_ || !guard_.replaced().empty()) return resets;
  const auto refusal = *std::exchange(final_, std::nullopt);
  return std::unexpected(explain_out_of_range(client_, refusal.partition, refusal.position));
}

void OutOfRange::remove(const std::vector<Partition>& partitions) {
  if (final_ && std::ranges::count(partitions, final_->partition) > 0) final_.reset();
}

Result<> OutOfRange::rejoin_if_due(Subscriber& subscriber) {
  if (!rejoin_at_ || Clock::now() < *rejoin_at_) return {};
  rejoin_at_.reset();
  return subscriber.rejoin();
}

}  // namespace penstock::kafka
