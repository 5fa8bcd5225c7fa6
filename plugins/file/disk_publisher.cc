#include "file/disk_publisher.h"

#include <map>

#include "file/disk_verdicts.h"
#include "file/gap_files.h"

namespace penstock::file {
namespace {

// Files wait in the partition's state folder. Writing the state file, which lists their renames, is
// the step that publishes them.
class PartitionFiles final : public Participant {
 public:
  // Throws `DiskError`.
  PartitionFiles(const Layout& layout, Disk& disk, const CheckpointUpdate& claim)
      : layout_(layout), disk_(disk), folder_(layout, disk, layout.state_folder(claim.partition)) {
    folder_.create();
    const auto lock = folder_.lock();
    const auto state = folder_.recover();
    stored_ = claimed_checkpoint(checkpoint_of(state), claim, layout.is_exactly_once);
    if (layout.is_exactly_once) {
      gaps_origin_ = move_checkpoint(folder_, state, stored_);
    } else {
      folder_.write({stored_});
    }
    folder_.remove_parts();
  }

  [[nodiscard]] Checkpoint claimed() const override { return stored_; }

  FileId create(std::string_view group, const Message& first) override {
    return add_part(layout_.file_name(group, first));
  }

  SinkResult<> append(FileId file, std::string_view bytes, Deadline /*deadline*/) override {
    return guarded([&] { return append_to(parts_.at(file), bytes); });
  }

  SinkResult<> publish(std::span<const FileId> files, std::span<const Gap> gaps,
                       const Checkpoint& to, Deadline /*deadline*/) override {
    return guarded([&]() -> SinkResult<> {
      std::vector<FileId> all{files.begin(), files.end()};
      if (auto listed = list_gaps(gaps); !listed) return listed;
      if (gap_list_) all.push_back(*gap_list_);
      if (auto renamed = rename_all(all, to); !renamed) return renamed;
      stored_ = to;
      for (const FileId file : all) parts_.erase(file);
      gap_list_.reset();
      return {};
    });
  }

  SinkResult<std::optional<Checkpoint>> read(Deadline /*deadline*/) override {
    return guarded(
        [&]() -> SinkResult<std::optional<Checkpoint>> { return checkpoint_of(folder_.read()); });
  }

  SinkResult<> prepare(std::span<const FileId> files, const Advance& advance,
                       const std::string& transaction, State& decision,
                       Deadline /*deadline*/) override {
    return guarded([&]() -> SinkResult<> {
      if (auto listed = list_gaps(advance.gaps); !listed) return listed;
      const auto lock = folder_.lock();
      if (!holds_fence(folder_.read())) return std::unexpected(Failure::stale());
      prepared_ = {.checkpoint = advance.to,
                   .gaps_origin = gaps_origin_,
                   .condition = Condition{transaction, stored_}};
      if (gap_list_) prepared_.renames.push_back(whole_part(*gap_list_).names);
      const FilePath from_decision =
          folder_.folder().lexically_relative(folder_.transaction(transaction).folder());
      std::vector<Rename> renames;
      for (const FileId file : files) {
        const Rename& names = whole_part(file).names;
        renames.push_back({from_decision / names.from, names.to});
      }
      folder_.write(prepared_);
      decision.renames = std::move(renames);
      return {};
    });
  }

  SinkResult<> commit(const std::string& transaction, const State& decision,
                      Deadline /*deadline*/) override {
    return guarded([&]() -> SinkResult<> {
      if (folder_.transaction(transaction).decide(decision)) return {};
      return std::unexpected(Failure::stale());
    });
  }

  SinkResult<> finish(Deadline /*deadline*/) override {
    return guarded([&]() -> SinkResult<> {
      const auto lock = folder_.lock();
      if (holds_fence(folder_.read())) {
        folder_.finish_renames(prepared_);
        folder_.write({prepared_.checkpoint, {}, gaps_origin_});
      } else {
        // The next owner's state must be durable before the decision is removed.
        disk_.sync_folder(folder_.folder());
      }
      stored_ = prepared_.checkpoint;
      parts_.clear();
      gap_list_.reset();
      return {};
    });
  }

  void remove_decision(const std::string& transaction, Deadline /*deadline*/) override {
    std::error_code ignored;
    std::filesystem::remove_all(folder_.transaction(transaction).folder(), ignored);
  }

 private:
  struct Part {
    Rename names;
    // The bytes that are synced.
    uint64_t size = 0;
  };

  FileId add_part(std::string name) {
    const FileId id = ++parts_made_;
    parts_[id] = {{fmt::format(".{}-{}{}", stored_.fence, id, part_extension), std::move(name)}};
    return id;
  }

  SinkResult<> append_to(Part& part, std::string_view bytes) {
    const auto file = disk_.open(folder_.folder() / part.names.from, part.size);
    if (!file && !holds_fence(folder_.read())) return std::unexpected(Failure::stale());
    if (!file) report_lost(part);
    file->append(bytes);
    // Syncs now, since only this descriptor is sure to report an error in its own writes.
    file->sync();
    part.size += bytes.size();
    return {};
  }

  SinkResult<> list_gaps(std::span<const Gap> gaps) {
    if (gaps.empty()) return {};
    if (!gap_list_) gap_list_ = add_part(GapFiles{folder_}.name_for(gaps, stored_.fence));
    Part& list = parts_.at(*gap_list_);
    return list.size > 0 ? SinkResult<>{} : append_to(list, GapFiles::to_text(gaps));
  }

  [[nodiscard]] const Part& whole_part(FileId file) const {
    const Part& part = parts_.at(file);
    if (disk_.size(folder_.folder() / part.names.from) != part.size) report_lost(part);
    return part;
  }

  SinkResult<> rename_all(std::span<const FileId> files, const Checkpoint& to) {
    const auto lock = folder_.lock();
    const auto found = folder_.read();
    if (!found || !holds_fence(found)) return std::unexpected(Failure::stale());

    State state{to, {}, gaps_origin_};
    for (const FileId file : files) state.renames.push_back(parts_.at(file).names);
    // An earlier try may have got as far as the renames.
    if (found->checkpoint.next == to.next) {
      disk_.sync_folder(folder_.folder());
    } else {
      for (const FileId file : files) std::ignore = whole_part(file);
      folder_.write(state);
    }
    folder_.finish_renames(state);
    return {};
  }

  [[nodiscard]] bool holds_fence(const std::optional<State>& state) const {
    return state && state->checkpoint.fence == stored_.fence &&
           state->checkpoint.next >= stored_.next;
  }

  [[noreturn]] void report_lost(const Part& part) const {
    throw DiskError{fmt::format("the unfinished file {} was removed or changed. Its records are "
                                "not committed: keep other programs out of .penstock, and start "
                                "again",
                                (folder_.folder() / part.names.from).string()),
                    true};
  }

  const Layout& layout_;
  Disk& disk_;
  StateFolder folder_;
  Checkpoint stored_;
  std::optional<GapsOrigin> gaps_origin_;
  std::map<FileId, Part> parts_;
  FileId parts_made_ = 0;
  // The gap list of a publish() that has not finished.
  std::optional<FileId> gap_list_;
  // As prepare() has written it.
  State prepared_;
};

class DiskPublisher final : public FolderPublisher {
 public:
  DiskPublisher(Layout layout, Disk& disk) : layout_(std::move(layout)), disk_(disk) {}

  SinkResult<> prepare(Deadline /*deadline*/) override {
    return guarded([&]() -> SinkResult<> {
      disk_.make_folders(layout_.root);
      return {};
    });
  }

  SinkResult<std::unique_ptr<Participant>> claim_participant(const CheckpointUpdate& claim,
                                                             Deadline /*deadline*/) override {
    return guarded([&]() -> SinkResult<std::unique_ptr<Participant>> {
      return std::make_unique<PartitionFiles>(layout_, disk_, claim);
    });
  }

  SinkResult<> check(Batch batch) override { return check_folders(layout_, disk_, batch); }

  [[nodiscard]] std::string how_to_forget(const Partition& partition) const override {
    return "stop all members and delete the folder " + layout_.state_folder(partition).string();
  }

 private:
  Layout layout_;
  Disk& disk_;
};

}  // namespace

GapsOrigin move_checkpoint(const StateFolder& folder, const std::optional<State>& before,
                           const Checkpoint& to) {
  const GapFiles gaps{folder};
  auto [state, skipped] = GapFiles::move(before, to);
  if (!skipped.empty())
    folder.add_rename(state, gaps.name_for(skipped, to.fence), GapFiles::to_text(skipped));
  folder.write(state);
  folder.finish_renames(state);
  gaps.forget_from(to);
  return state.gaps_origin.value();
}

std::unique_ptr<FolderPublisher> make_disk_publisher(const Layout& layout, Disk& disk) {
  return std::make_unique<DiskPublisher>(layout, disk);
}

}  // namespace penstock::file
