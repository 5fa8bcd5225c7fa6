#pragma once

#include "sink/sink.h"
#include "staging/shared_writer.h"
#include "staging/staged_writer.h"

namespace penstock {

// Collects records in files, which count as delivered only once they are published. Rolling, memory
// and lanes are taken care of here; the sink gives a `FileFormat` and a `Publisher`, or a
// `SharedPublisher` if its partitions share files. It must set `WriteLimits::longest_staging`.
class StagedSink : public Sink {
 public:
  [[nodiscard]] CommitMode commit_mode() const final { return CommitMode::staged; }
  [[nodiscard]] std::vector<AnyWriter> open(const SinkContext& context, size_t lanes) const final;

 protected:
  using AnyStaging = std::variant<Staging, SharedStaging>;

 private:
  [[nodiscard]] virtual AnyStaging make_staging(const SinkContext& context, size_t lanes) const = 0;
  // For a replay. It publishes each batch at once, and leaves offsets and fences alone. If the sink
  // has an `OffsetStore`, it takes each `replay_key` once.
  [[nodiscard]] virtual std::unique_ptr<Writer> make_replay_writer(
      const SinkContext& context) const = 0;
};

}  // namespace penstock
