#include <algorithm>
#include <map>
#include <set>

#include "base/units.h"
#include "file/disk_verdicts.h"
#include "file/partition_files.h"
#include "file/writers.h"

namespace penstock::file {
namespace {

constexpr size_t buffer_per_file = 2 * MiB;
constexpr size_t buffer_in_all = 16 * MiB;
constexpr size_t most_open_files = 8192;

class FolderWriter final : public CheckpointWriter {
 public:
  FolderWriter(Layout layout, Disk& disk) : layout_(std::move(layout)), disk_(disk) {}

  SinkResult<> prepare(Deadline /*deadline*/) override {
    return guarded([&]() -> SinkResult<> {
      disk_.make_folders(layout_.root);
      return {};
    });
  }

  SinkResult<Checkpoints> claim(std::span<const CheckpointUpdate> partitions,
                                Deadline /*deadline*/) override {
    return guarded([&]() -> SinkResult<Checkpoints> {
      Checkpoints claimed;
      for (const CheckpointUpdate& each : partitions) {
        files_.erase(each.partition);
        claimed[each.partition] =
            files_.try_emplace(each.partition, layout_, disk_, each).first->second.stored();
      }
      return claimed;
    });
  }

  SinkResult<Checkpoints> read(std::span<const CheckpointUpdate> partitions,
                               Deadline /*deadline*/) override {
    return guarded([&]() -> SinkResult<Checkpoints> {
      Checkpoints found;
      for (const CheckpointUpdate& each : partitions) {
        if (const auto stored = files_.at(each.partition).read()) found[each.partition] = *stored;
      }
      return found;
    });
  }

  WriteResult write(const CheckpointBatch& checkpoint_batch, Deadline /*deadline*/) override {
    // A failed write comes again, so it must fail before it has staged anything.
    if (const auto cleared = is_behind_ ? settle() : SinkResult<>{}; !cleared)
      return std::unexpected(cleared.error());
    const auto is_fenced = [this](const CheckpointUpdate& each) {
      return files_.at(each.partition).is_fenced();
    };
    if (std::ranges::any_of(checkpoint_batch.updates, is_fenced))
      return std::unexpected(Failure::stale());

    if (const auto clear = check_folders(layout_, disk_, checkpoint_batch.batch); !clear)
      return std::unexpected(clear.error());
    stage(checkpoint_batch);
    const auto settled = settle();
    if (!settled && settled.error().verdict == Verdict::fatal)
      return std::unexpected(settled.error());
    for (CheckpointUpdate& update : checkpoint_batch.updates) {
      update.stored = files_.at(update.partition).stored();
      update.is_behind = !settled || is_fenced(update);
    }
    return Written{};
  }

  [[nodiscard]] std::string how_to_forget(const Partition& partition) const override {
    return "stop all members and delete the folder " + layout_.staging_folder(partition).string();
  }

 private:
  void stage(const CheckpointBatch& checkpoint_batch) {
    std::map<Partition, Batch> runs;
    for (Batch rest = checkpoint_batch.batch; !rest.empty();) {
      const Partition& partition = *rest.front()->message->partition;
      const auto end = std::ranges::partition_point(
          rest, [&](const Item* item) { return *item->message->partition == partition; });
      runs[partition] = {rest.begin(), end};
      rest = {end, rest.end()};
    }
    for (const CheckpointUpdate& update : checkpoint_batch.updates) {
      PartitionFiles& files = files_.at(update.partition);
      files.stage(runs[update.partition], update);
      if (update.must_flush) files.seal();
    }
    while (total(&PartitionFiles::open_files) > most_open_files)
      std::ranges::max_element(files_, {}, [](const auto& each) {
        return each.second.open_files();
      })->second.seal();
  }

  SinkResult<> settle() {
    is_behind_ = true;
    return guarded([&]() -> SinkResult<> {
      // The largest buffers go first, as each costs a sync.
      size_t spill_size = buffer_per_file;
      do {
        for (auto& [partition, files] : files_) files.settle(spill_size);
        spill_size /= 2;
      } while (total(&PartitionFiles::buffered_bytes) > buffer_in_all);
      is_behind_ = false;
      return {};
    });
  }

  [[nodiscard]] size_t total(size_t (PartitionFiles::*measure)() const) const {
    size_t sum = 0;
    for (const auto& [partition, files] : files_) sum += (files.*measure)();
    return sum;
  }

  Layout layout_;
  Disk& disk_;
  std::map<Partition, PartitionFiles> files_;
  bool is_behind_ = false;
};

}  // namespace

std::unique_ptr<CheckpointWriter> make_folder_writer(Layout layout, Disk& disk) {
  return std::make_unique<FolderWriter>(std::move(layout), disk);
}

}  // namespace penstock::file
