#include "checks/lag_tracker.h"

namespace penstock {

Result<> LagTracker::measure() {
  constexpr size_t samples_in_trend = 10;
  if (!reader_) {
    auto opened = kafka::TopicReader::open(plan_.source);
    if (!opened) return std::unexpected(opened.error());
    reader_ = std::move(*opened);
  } else if (auto known = reader_->refresh(); !known) {
    return known;
  }
  auto sample = LagSample::take(*reader_);
  if (!sample) return std::unexpected(sample.error());
  if (samples_.empty() || !std::ranges::equal(sample->lags, latest().lags, {},
                                              &kafka::Lag::committed, &kafka::Lag::committed))
    moved_at_ = sample->at;
  samples_.push_back(std::move(*sample));
  if (samples_.size() > samples_in_trend) samples_.pop_front();
  return {};
}

LagReport LagTracker::report() const {
  return {latest(), samples_.size() > 1 ? &samples_.front() : nullptr, plan_.commit_interval};
}

}  // namespace penstock
