#include "file/folder_sink.h"

#include "file/disk_publisher.h"
#include "file/disk_verdicts.h"
#include "file/gap_files.h"
#include "file/inspection.h"
#include "file/replayed_files.h"
#include "staging/staged_sink.h"

namespace penstock::file {
namespace {

class ReplayWriter final : public Writer {
 public:
  ReplayWriter(Layout layout, Disk& disk) : layout_(std::move(layout)), disk_(disk) {}

  WriteResult write(Batch batch, Deadline /*deadline*/) override {
    if (const auto clear = check_folders(layout_, disk_, batch); !clear)
      return std::unexpected(clear.error());
    std::map<Partition, std::vector<const Item*>> runs;
    for (const Item* item : batch) runs[*item->message->partition].push_back(item);
    return guarded([&]() -> WriteResult {
      for (const auto& [partition, items] : runs)
        ReplayedFiles{layout_, disk_, partition}.add(items);
      return Written{};
    });
  }

 private:
  Layout layout_;
  Disk& disk_;
};

void move_offset(const Layout& layout, Disk& disk, const Partition& partition, Offset offset) {
  const StateFolder state_folder{layout, disk, layout.state_folder(partition)};
  const auto lock = state_folder.lock();
  const auto state = state_folder.recover();
  ReplayedFiles{layout, disk, partition}.forget_from(offset);
  if (!state) return;
  const Checkpoint& before = state->checkpoint;
  GapFiles{state_folder}.move(state,
                              {before.fence + 1, offset,
                               offset == before.next ? before.log_fingerprint : LogFingerprint{}});
}

class FolderSink final : public StagedSink, private OffsetStore {
 public:
  FolderSink(Layout layout, std::vector<Slot> slots, Duration roll_age)
      : layout_(std::move(layout)), slots_(std::move(slots)), roll_age_(roll_age) {}

  [[nodiscard]] std::vector<Slot> slots() const override { return slots_; }
  [[nodiscard]] WriteLimits write_limits() const override { return {.longest_staging = roll_age_}; }
  [[nodiscard]] const OffsetStore* offset_store() const override {
    return layout_.is_exactly_once ? this : nullptr;
  }

  void inspect(const SinkContext& /*context*/, Batch /*sample*/, Findings& findings,
               Deadline /*deadline*/) const override {
    inspect_place(layout_.root, false, findings);
    if (!layout_.is_exactly_once)
      findings.warn(
          "it is not idempotent, so a crash can write a record twice; set delivery: exactly_once");
  }

 private:
  [[nodiscard]] Layout layout_for(const SinkContext& context) const {
    Layout layout = layout_;
    layout.group = context.group();
    return layout;
  }

  [[nodiscard]] Staging make_staging(const SinkContext& context) const override {
    return make_disk_staging(layout_for(context), real_disk());
  }

  [[nodiscard]] std::unique_ptr<Writer> make_replay_writer(
      const SinkContext& context) const override {
    return std::make_unique<ReplayWriter>(layout_for(context), real_disk());
  }

  [[nodiscard]] SinkResult<Offsets> read_offsets(const SinkContext& context,
                                                 const std::vector<Partition>& partitions,
                                                 Deadline /*deadline*/) const override {
    return guarded([&]() -> SinkResult<Offsets> {
      const Layout layout = layout_for(context);
      Offsets offsets;
      for (const Partition& partition : partitions) {
        if (const auto state =
                StateFolder{layout, real_disk(), layout.state_folder(partition)}.read())
          offsets[partition] = state->checkpoint.next;
      }
      return offsets;
    });
  }

  [[nodiscard]] SinkResult<> move_offsets(const SinkContext& context, const Offsets& offsets,
                                          Deadline /*deadline*/) const override {
    return guarded([&]() -> SinkResult<> {
      for (const auto& [partition, offset] : offsets)
        move_offset(layout_for(context), real_disk(), partition, offset);
      return {};
    });
  }

  [[nodiscard]] SinkResult<std::optional<GapList>> read_gaps(const SinkContext& context,
                                                             const Partition& partition,
                                                             Offset first, Offset last,
                                                             Deadline /*deadline*/) const override {
    return guarded([&]() -> SinkResult<std::optional<GapList>> {
      const Layout layout = layout_for(context);
      const StateFolder folder{layout, real_disk(), layout.state_folder(partition)};
      return GapFiles{folder}.read(first, last);
    });
  }

  Layout layout_;
  std::vector<Slot> slots_;
  Duration roll_age_;
};

}  // namespace

std::unique_ptr<Sink> make_folder_sink(Layout layout, std::vector<Slot> slots, Duration roll_age) {
  return std::make_unique<FolderSink>(std::move(layout), std::move(slots), roll_age);
}

}  // namespace penstock::file
