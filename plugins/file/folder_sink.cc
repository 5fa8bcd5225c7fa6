#include "file/folder_sink.h"

#include "base/text.h"
#include "file/file_formats.h"
#include "file/store.h"
#include "staging/staged_sink.h"

namespace penstock::file {
namespace {

class ReplayWriter final : public Writer {
 public:
  ReplayWriter(std::unique_ptr<Store> store, std::unique_ptr<FileFormat> format)
      : store_(std::move(store)), format_(std::move(format)) {}

  WriteResult write(Batch batch, Deadline deadline) override {
    if (const auto clear = store_->check(batch); !clear) return std::unexpected(clear.error());
    Written written{.ignored_fields = format_->take_ignored_fields()};
    std::optional<Failure> failure;
    for (const std::vector<size_t>& slice : slices_of(batch)) {
      std::vector<const Item*> items;
      std::ranges::transform(slice, std::back_inserter(items), [&](size_t i) { return batch[i]; });
      if (auto added = failure ? SinkResult<>{} : store_->add_replayed(items, deadline); !added)
        failure = std::move(added.error());
      for (size_t i = 0; failure && i < slice.size(); ++i)
        written.failed.emplace_back(*failure).item = slice[i];
    }
    if (failure && (written.failed.size() == batch.size() || failure->verdict == Verdict::fatal))
      return std::unexpected(*failure);
    std::ranges::sort(written.failed, {}, &Failure::item);
    return written;
  }

 private:
  // The positions of the items that are published together: those of one partition, in few files.
  // So a failure or a timeout costs only one slice.
  [[nodiscard]] std::vector<std::vector<size_t>> slices_of(Batch batch) const {
    constexpr size_t most_files = 8;
    std::map<Partition, std::map<std::string_view, size_t>> slice_by_folder;
    std::vector<std::vector<size_t>> slices;
    std::map<Partition, size_t> latest_slice;
    for (size_t i = 0; i < batch.size(); ++i) {
      const Partition& partition = *batch[i]->message->partition;
      auto& folders = slice_by_folder[partition];
      const std::string_view folder = format_->group_of(*batch[i]);
      if (!folders.contains(folder)) {
        if (folders.size() % most_files == 0) {
          latest_slice[partition] = slices.size();
          slices.emplace_back();
        }
        folders[folder] = latest_slice[partition];
      }
      slices[folders[folder]].push_back(i);
    }
    return slices;
  }

  std::unique_ptr<Store> store_;
  std::unique_ptr<FileFormat> format_;
};

class FolderSink final : public StagedSink, private OffsetStore {
 public:
  FolderSink(Layout layout, std::vector<Slot> slots, Duration roll_age)
      : layout_(std::move(layout)), slots_(std::move(slots)), roll_age_(roll_age) {}

  [[nodiscard]] std::vector<Slot> slots() const override { return slots_; }

  [[nodiscard]] WriteLimits write_limits() const override {
    // Encoding Parquet takes a core, and a request to a bucket takes a while.
    // With shared files, each lane adds files.
    return {.default_concurrency = layout_.shares_files() ? 1
                                   : layout_.tracker      ? 2
                                   : layout_.bucket       ? 4
                                                          : 1,
            .longest_staging = roll_age_,
            .shares_files = layout_.shares_files()};
  }

  [[nodiscard]] const OffsetStore* offset_store() const override {
    return layout_.is_exactly_once ? this : nullptr;
  }

  [[nodiscard]] std::vector<std::string> schema() const override {
    return layout_.tracker ? parquet::to_lines(*layout_.tracker->schema())
                           : std::vector<std::string>{};
  }

  void inspect(const SinkContext& context, Batch /*sample*/, Findings& findings,
               Deadline deadline) const override {
    store_for(context)->inspect(findings, deadline);
    for (const std::string& line : schema()) findings.ok("column {}", line);
    if (!layout_.is_exactly_once)
      findings.warn(
          "it is not idempotent, so a crash can write a record twice; set delivery: exactly_once");
  }

 private:
  [[nodiscard]] std::unique_ptr<Store> store_for(const SinkContext& context) const {
    Layout layout = layout_;
    layout.group = context.group();
    return layout.bucket ? make_bucket_store(std::move(layout))
                         : make_disk_store(std::move(layout));
  }

  [[nodiscard]] AnyStaging make_staging(const SinkContext& context, size_t lanes) const override {
    const auto store = store_for(context);
    const auto spool = store->make_spool();
    // Parquet's rows wait in the spool, so most of its memory goes to the size of the row groups.
    const size_t for_encoding = layout_.tracker ? context.staging_memory / 4 * 3 : 0;
    auto format = make_file_format(layout_, spool, for_encoding / lanes);
    auto publisher = store->make_publisher(spool);
    if (layout_.shares_files()) {
      return SharedStaging{make_shared_files(std::move(publisher), std::move(format)),
                           layout_.roll_size, spool, for_encoding};
    }
    return Staging{std::move(format), std::move(publisher), layout_.roll_size, spool, for_encoding};
  }

  [[nodiscard]] std::unique_ptr<Writer> make_replay_writer(
      const SinkContext& context) const override {
    return std::make_unique<ReplayWriter>(store_for(context), make_file_format(layout_));
  }

  [[nodiscard]] SinkResult<Offsets> read_offsets(const SinkContext& context,
                                                 const std::vector<Partition>& partitions,
                                                 Deadline deadline) const override {
    const auto store = store_for(context);
    Offsets offsets;
    for (const Partition& partition : partitions) {
      const auto offset = store->read_offset(partition, deadline);
      if (!offset) return std::unexpected(offset.error());
      if (*offset) offsets[partition] = **offset;
    }
    return offsets;
  }

  [[nodiscard]] SinkResult<> move_offsets(const SinkContext& context, const Offsets& offsets,
                                          Deadline deadline) const override {
    const auto store = store_for(context);
    for (const auto& [partition, offset] : offsets) {
      if (auto moved = store->move_offset(partition, offset, deadline); !moved) return moved;
    }
    return {};
  }

  [[nodiscard]] SinkResult<std::optional<GapList>> read_gaps(const SinkContext& context,
                                                             const Partition& partition,
                                                             Offset first, Offset last,
                                                             Deadline deadline) const override {
    return store_for(context)->read_gaps(partition, first, last, deadline);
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
