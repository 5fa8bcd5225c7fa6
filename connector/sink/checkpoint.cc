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

WriteProgress WriteProgress::complete(const CheckpointBatch& batch, Written written) {
  WriteProgress progress{.written = std::move(written)};
  for (const CheckpointUpdate& update : batch.updates)
    progress.partitions.push_back({update.target()});
  return progress;
}

}  // namespace penstock
