#include "file/disk_publisher.h"
#include "file/disk_verdicts.h"
#include "file/gap_files.h"
#include "file/inspection.h"
#include "file/replayed_files.h"
#include "file/store.h"

namespace penstock::file {
namespace {

class DiskStore final : public Store {
 public:
  explicit DiskStore(Layout layout) : layout_(std::move(layout)) {}

  [[nodiscard]] std::shared_ptr<Spool> make_spool() const override {
    return std::make_shared<Spool>(layout_.root / hidden_folder, "make room there");
  }

  [[nodiscard]] std::unique_ptr<FolderPublisher> make_publisher(
      std::shared_ptr<Spool> /*spool*/) const override {
    return make_disk_publisher(layout_, real_disk());
  }

  void inspect(Findings& findings, Deadline /*deadline*/) const override {
    inspect_place(layout_.root, false, findings);
  }

  [[nodiscard]] SinkResult<> check(Batch batch) const override {
    return check_folders(layout_, real_disk(), batch);
  }

  [[nodiscard]] SinkResult<> add_replayed(Batch items, Deadline /*deadline*/) const override {
    return guarded([&]() -> SinkResult<> {
      ReplayedFiles{layout_, real_disk(), *items.front()->message->partition}.add(items);
      return {};
    });
  }

  [[nodiscard]] SinkResult<std::optional<Offset>> read_offset(
      const Partition& partition, Deadline /*deadline*/) const override {
    return guarded([&]() -> SinkResult<std::optional<Offset>> {
      const auto state = folder_of(partition).read();
      return state ? std::optional{state->checkpoint.next} : std::nullopt;
    });
  }

  [[nodiscard]] SinkResult<> move_offset(const Partition& partition, Offset offset,
                                         Deadline /*deadline*/) const override {
    return guarded([&]() -> SinkResult<> {
      const StateFolder folder = folder_of(partition);
      const auto lock = folder.lock();
      const auto state = folder.recover();
      ReplayedFiles{layout_, real_disk(), partition}.forget_from(offset);
      if (state) move_checkpoint(folder, state, reset_checkpoint(state->checkpoint, offset));
      return {};
    });
  }

  [[nodiscard]] SinkResult<std::optional<GapList>> read_gaps(const Partition& partition,
                                                             Offset first, Offset last,
                                                             Deadline /*deadline*/) const override {
    return guarded([&]() -> SinkResult<std::optional<GapList>> {
      const StateFolder folder = folder_of(partition);
      return GapFiles{folder}.read(folder.read(), first, last);
    });
  }

 private:
  [[nodiscard]] StateFolder folder_of(const Partition& partition) const {
    return {layout_, real_disk(), layout_.state_folder(partition)};
  }

  Layout layout_;
};

}  // namespace

std::unique_ptr<Store> make_disk_store(Layout layout) {
  return std::make_unique<DiskStore>(std::move(layout));
}

}  // namespace penstock::file
