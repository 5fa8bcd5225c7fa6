#pragma once

#include <memory>
#include <optional>
#include <variant>
#include <vector>

#include "base/findings.h"
#include "sink/checkpoint.h"
#include "sink/row_change.h"
#include "sink/sink_admin.h"
#include "sink/sink_context.h"
#include "sink/slot.h"

// The interface that each sink implements. Batching, retries, finding a bad record, dead letters
// and Kafka's commits are the core's work. docs/development.md shows a whole sink.
namespace penstock {

// One connection of a sink. Blocking, and used by one thread, which is called a lane.
class Writer {
 public:
  virtual ~Writer() = default;

  // Connects ahead of the first record, so that a fault shows early. It may never be called, and
  // its failure is only logged.
  virtual SinkResult<> prepare(Deadline /*deadline*/) { return {}; }

  // Returns once the batch is durable, or by the deadline. It is called again after any failure
  // but a fatal one, so it reconnects by itself.
  virtual WriteResult write(Batch batch, Deadline deadline) = 0;
};

// How a sink's records come to count as delivered. Each has a base class of the same name.
enum class CommitMode : uint8_t { direct, stored_offsets, staged, transactional };

// How a sink's own settings change the way that it is written to.
struct WriteLimits {
  // Each write takes one item, whatever `batch` says.
  bool single_items = false;
  // Replaces the type's default.
  std::optional<size_t> default_concurrency;
  // From the start of one write to the start of the next, over all lanes.
  Clock::duration write_interval{};
  // How long a record may stay staged.
  Duration longest_staging{};
  // A flush of one partition publishes the records of all.
  bool shares_files = false;
};

// What a sink takes from the process and from the source's cluster.
struct SinkResources {
  bool uses_stdout = false;
  bool has_kafka_client_per_lane = false;
  bool uses_source_registry = false;
  bool uses_source_cluster = false;
  // A topic on the source's cluster that it writes to. Empty if the records choose it.
  std::string output_topic;
};

// A sink as a pipeline file describes it. Threads share it, it changes only under its own locks,
// and making one uses no network. Derive from `DirectSink`, `StoredOffsetsSink`, `StagedSink` or
// `TransactionalSink`.
class Sink {
 public:
  using AnyWriter = std::variant<std::unique_ptr<Writer>, std::unique_ptr<CheckpointWriter>>;

  virtual ~Sink() = default;

  // What it needs from each record. An item has the cells of these slots, in this order.
  [[nodiscard]] virtual std::vector<Slot> slots() const = 0;

  // For `penstock check`. Tries what can be tried without changing anything. The sample may be
  // empty.
  virtual void inspect(const SinkContext& context, Batch sample, Findings& findings,
                       Deadline deadline) const = 0;

  [[nodiscard]] virtual WriteLimits write_limits() const { return {}; }
  [[nodiscard]] virtual SinkResources resources() const { return {}; }
  // For a sink that has a `schema` setting: the lines of one that holds the records which its slots
  // have seen so far.
  [[nodiscard]] virtual std::vector<std::string> schema() const { return {}; }
  // Null unless it can take `lag_snapshots`.
  [[nodiscard]] virtual const LagTable* lag_table() const { return nullptr; }
  // Null unless it can undo a write.
  [[nodiscard]] virtual const WriteTester* write_tester() const { return nullptr; }
  // Null unless it skips duplicates by offsets that it stores itself.
  [[nodiscard]] virtual const OffsetStore* offset_store() const { return nullptr; }
  // Null unless it upserts or deletes rows by their keys. The result does not refer to this object.
  [[nodiscard]] virtual std::unique_ptr<RowIdentifier> make_row_identifier() const {
    return nullptr;
  }

  // The four base classes implement these two.
  [[nodiscard]] virtual CommitMode commit_mode() const = 0;
  // One writer for each lane. No writer connects before it is used, or refers to this object.
  [[nodiscard]] virtual std::vector<AnyWriter> open(const SinkContext& context,
                                                    size_t lanes) const = 0;
};

// A record is delivered when its write returns. A crash can therefore repeat it.
class DirectSink : public Sink {
 public:
  [[nodiscard]] CommitMode commit_mode() const final { return CommitMode::direct; }
  [[nodiscard]] std::vector<AnyWriter> open(const SinkContext& context, size_t lanes) const final;

 private:
  [[nodiscard]] virtual std::unique_ptr<Writer> make_writer(const SinkContext& context) const = 0;
};

// Each write stores the offsets atomically with its records, so the sink can skip duplicates.
class StoredOffsetsSink : public Sink, private OffsetStore {
 public:
  [[nodiscard]] const OffsetStore* offset_store() const final { return this; }
  [[nodiscard]] CommitMode commit_mode() const final { return CommitMode::stored_offsets; }
  [[nodiscard]] std::vector<AnyWriter> open(const SinkContext& context, size_t lanes) const final;

 private:
  [[nodiscard]] virtual std::unique_ptr<CheckpointWriter> make_checkpoint_writer(
      const SinkContext& context) const = 0;
  // For a replay. It leaves offsets and fences alone, and takes each `replay_key` once.
  [[nodiscard]] virtual std::unique_ptr<Writer> make_replay_writer(
      const SinkContext& context) const = 0;
};

// Each write commits the records, their dead letters and the group's offsets in one Kafka
// transaction. It must be the pipeline's only sink.
class TransactionalSink : public Sink {
 public:
  [[nodiscard]] CommitMode commit_mode() const final { return CommitMode::transactional; }
  [[nodiscard]] std::vector<AnyWriter> open(const SinkContext& context, size_t lanes) const final;

 private:
  // Also for a replay; see `SinkContext::replay_events`.
  [[nodiscard]] virtual std::unique_ptr<CheckpointWriter> make_transactional_writer(
      const SinkContext& context) const = 0;
};

// `StagedSink` is in staging/staged_sink.h.

}  // namespace penstock
