#include "sink/checkpoint.h"

#include "base/digest.h"

namespace penstock {

LogFingerprint LogFingerprint::of(const Message& message) {
  constexpr size_t kept_bytes = 8;
  const std::string_view key = message.key.value_or("");
  const std::string content =
      fmt::format("{} {} {}{}", message.timestamp, key.size(), key, message.value.value_or(""));
  return {message.offset, hex(digest("sha256", content).substr(0, kept_bytes))};
}

Checkpoint claimed_checkpoint(const std::optional<Checkpoint>& found, const CheckpointUpdate& claim,
                              bool is_exactly_once) {
  Checkpoint claimed = claim.stored;
  if (found) {
    const bool skips = claim.may_skip && found->next < claim.stored.next;
    // This member was publishing before a reload, and that has worked.
    const bool is_own = found->fence == claim.previous_fence && found->next > claim.stored.next;
    if ((is_exactly_once && !skips) || is_own) claimed = *found;
    claimed.fence = found->fence;
  }
  ++claimed.fence;
  return claimed;
}

Checkpoint reset_checkpoint(const Checkpoint& before, Offset offset) {
  return {before.fence + 1, offset,
          offset == before.next ? before.log_fingerprint : LogFingerprint{}};
}

WriteProgress WriteProgress::complete(const CheckpointBatch& batch, Written written) {
  WriteProgress progress{.written = std::move(written)};
  for (const CheckpointUpdate& update : batch.updates)
    progress.partitions.push_back({update.target()});
  return progress;
}

}  // namespace penstock
