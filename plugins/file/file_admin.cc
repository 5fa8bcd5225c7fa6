#include "file/file_admin.h"

#include <unistd.h>

#include "base/units.h"
#include "file/disk_verdicts.h"
#include "file/gap_files.h"
#include "file/replayed_files.h"

namespace penstock::file {
namespace {

namespace fs = std::filesystem;

Layout of_group(Layout layout, const SinkContext& context) {
  layout.group = context.group();
  return layout;
}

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

Offsets read_offsets(const Layout& layout, Disk& disk, const std::vector<Partition>& partitions) {
  Offsets offsets;
  for (const Partition& partition : partitions) {
    if (const auto state = Staging{layout, disk, layout.staging_folder(partition)}.read())
      offsets[partition] = state->checkpoint.next;
  }
  return offsets;
}

void move_offset(const Layout& layout, Disk& disk, const Partition& partition, Offset offset) {
  const Staging staging{layout, disk, layout.staging_folder(partition)};
  const auto lock = staging.lock();
  const auto state = staging.recover();
  ReplayedFiles{layout, disk, partition}.forget_from(offset);
  if (!state) return;
  const Checkpoint& before = state->checkpoint;
  GapFiles{staging}.move(state,
                         {before.fence + 1, offset,
                          offset == before.next ? before.log_fingerprint : LogFingerprint{}});
}

// `place` is a folder, or with `is_file` a file. It need not exist yet.
void inspect_place(const Path& place, bool is_file, Findings& findings) {
  std::error_code ignored;
  Path existing = fs::absolute(place);
  while (!fs::exists(existing, ignored) && existing.has_relative_path())
    existing = existing.parent_path();
  const bool wants_file = is_file && existing == fs::absolute(place);
  if (wants_file ? !fs::is_regular_file(existing, ignored) : !fs::is_directory(existing, ignored))
    return findings.fail("{} is not a {}; move it, or name another place", existing.string(),
                         wants_file ? "plain file" : "folder");
  if (access(existing.c_str(), wants_file ? R_OK | W_OK : W_OK | X_OK) != 0)
    return findings.fail("{}", disk_error("write to", existing).what());
  findings.ok("this user may write to {}", place.string());
  if (const auto room = fs::space(existing, ignored).available; room < GiB)
    findings.warn("its disk has only {} MiB free, and a full disk is an outage", room / MiB);
}

}  // namespace

SinkAdmin folder_admin(const Layout& layout, Disk& disk) {
  SinkAdmin admin;
  admin.inspect = [layout](const SinkContext&, Batch, Findings& findings, Deadline) {
    inspect_place(layout.root, false, findings);
    if (!layout.is_exactly_once)
      findings.warn(
          "it is not idempotent, so a crash can write a record twice; set delivery: exactly_once");
  };
  admin.make_replay_writer = [layout, &disk](const SinkContext& context) {
    return std::make_unique<ReplayWriter>(of_group(layout, context), disk);
  };
  if (!layout.is_exactly_once) return admin;
  admin.read_offsets = [layout, &disk](const SinkContext& context,
                                       const std::vector<Partition>& partitions, Deadline) {
    return guarded([&]() -> SinkResult<Offsets> {
      return read_offsets(of_group(layout, context), disk, partitions);
    });
  };
  admin.read_gaps = [layout, &disk](const SinkContext& context, const Partition& partition,
                                    Offset first, Offset last, Deadline) {
    return guarded([&]() -> SinkResult<std::optional<GapList>> {
      const Layout own = of_group(layout, context);
      const Staging staging{own, disk, own.staging_folder(partition)};
      return GapFiles{staging}.read(first, last);
    });
  };
  admin.move_offsets = [layout, &disk](const SinkContext& context, const Offsets& offsets,
                                       Deadline) {
    return guarded([&]() -> SinkResult<> {
      for (const auto& [partition, offset] : offsets)
        move_offset(of_group(layout, context), disk, partition, offset);
      return {};
    });
  };
  return admin;
}

SinkAdmin appender_admin(const Path& path) {
  return {.inspect = [path](const SinkContext&, Batch, Findings& findings, Deadline) {
    inspect_place(path, true, findings);
    findings.warn(R"(it is not idempotent, so a crash can write a line twice; if that does harm, )"
                  R"(use "dir" with delivery: exactly_once)");
  }};
}

}  // namespace penstock::file
