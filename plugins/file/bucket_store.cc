#include "base/resources.h"
#include "file/bucket_probe.h"
#include "file/bucket_publisher.h"
#include "file/gap_files.h"
#include "file/replayed_items.h"
#include "file/store.h"

namespace penstock::file {
namespace {

std::unexpected<Failure> changed_meanwhile(const Partition& partition) {
  return std::unexpected(Failure::down("s3_error", "something else has written the state of " +
                                                       to_string(partition) + " meanwhile"));
}

class BucketStore final : public Store {
 public:
  explicit BucketStore(Layout layout) : layout_(std::move(layout)) {}

  [[nodiscard]] std::shared_ptr<Spool> make_spool() const override {
    return Spool::in_temporary_folder();
  }

  [[nodiscard]] std::unique_ptr<FolderPublisher> make_publisher(
      std::shared_ptr<Spool> spool) const override {
    return make_bucket_publisher(layout_, std::move(spool));
  }

  void inspect(Findings& findings, Deadline deadline) const override {
    if (const auto opened = make_spool()->open(); !opened)
      findings.fail("{}", opened.error().message);
    try {
      const std::string ignored = ignored_condition(layout_, deadline);
      const BucketState probe{layout_, layout_.root / hidden_folder, deadline};
      layout_.bucket->abort(probe.upload(probe.from_root("probe-0.txt"), "probe", true), deadline);
      std::ignore =
          layout_.bucket->exists(probe.unique_key(probe.from_root("probe-0.txt")), deadline);
      std::ignore = layout_.bucket->list_uploads(
          layout_.root / "", [](std::string_view) { return false; }, deadline);
      findings.ok("this user may write to {}; a probe object under {} was written and removed",
                  layout_.bucket->url_of((layout_.root / "").string()), hidden_folder);
      if (ignored.empty()) return findings.ok("the store honours conditional writes");
      if (layout_.is_exactly_once) return findings.fail("{}", explain_ignored_condition(ignored));
      findings.warn("the store ignores {}, so it cannot have delivery: exactly_once", ignored);
    } catch (const aws::StoreError& error) {
      findings.fail("{}", error.what());
    }
  }

  [[nodiscard]] SinkResult<> check(Batch /*batch*/) const override { return {}; }

  [[nodiscard]] SinkResult<> add_replayed(Batch items, Deadline deadline) const override {
    return as_outage([&]() -> SinkResult<> {
      const Partition& partition = *items.front()->message->partition;
      BucketState prefix{layout_, layout_.replay_folder(partition), deadline};
      State state{
          .checkpoint = {
              .fence =
                  prefix.recover(!layout_.is_exactly_once).value_or(State{}).checkpoint.fence + 1}};
      const auto [files, list] =
          ReplayedItems{prefix}.encode_new(layout_, items, state.checkpoint.fence);
      state.uploads.resize(files.size());
      run_side_by_side(files.size(), parallel_requests, [&, &all = files](size_t i) {
        state.uploads[i] = prefix.upload(all[i].name, all[i].content, true);
      });
      if (layout_.is_exactly_once && !files.empty())
        state.uploads.push_back(prefix.upload(list.name, list.content, false));
      if (!prefix.take_over(std::move(state))) return changed_meanwhile(partition);
      return {};
    });
  }

  [[nodiscard]] SinkResult<std::optional<Offset>> read_offset(const Partition& partition,
                                                              Deadline deadline) const override {
    return as_outage([&]() -> SinkResult<std::optional<Offset>> {
      const auto state = BucketState{layout_, layout_.state_folder(partition), deadline}.peek();
      return state ? std::optional{state->checkpoint.next} : std::nullopt;
    });
  }

  [[nodiscard]] SinkResult<> move_offset(const Partition& partition, Offset offset,
                                         Deadline deadline) const override {
    return as_outage([&]() -> SinkResult<> {
      BucketState replays{layout_, layout_.replay_folder(partition), deadline};
      if (const auto replayed = replays.recover(true)) {
        if (!replays.take_over(*replayed)) return changed_meanwhile(partition);
        ReplayedItems{replays}.forget_from(offset);
      }
      BucketState prefix{layout_, layout_.state_folder(partition), deadline};
      const auto state = prefix.recover(true);
      if (state && !move_checkpoint(prefix, state, reset_checkpoint(state->checkpoint, offset)))
        return changed_meanwhile(partition);
      return {};
    });
  }

  [[nodiscard]] SinkResult<std::optional<GapList>> read_gaps(const Partition& partition,
                                                             Offset first, Offset last,
                                                             Deadline deadline) const override {
    return as_outage([&]() -> SinkResult<std::optional<GapList>> {
      const BucketState prefix{layout_, layout_.state_folder(partition), deadline};
      auto state = prefix.peek();
      // One of them may be a list of gaps, which cannot be read before.
      if (state) prefix.complete(state->uploads);
      if (state && !state->uploads.empty()) prefix.report_lost(state->uploads.front());
      return GapFiles{prefix}.read(state, first, last);
    });
  }

 private:
  Layout layout_;
};

}  // namespace

std::unique_ptr<Store> make_bucket_store(Layout layout) {
  return std::make_unique<BucketStore>(std::move(layout));
}

}  // namespace penstock::file
