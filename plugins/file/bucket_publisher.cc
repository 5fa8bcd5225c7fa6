#include "file/bucket_publisher.h"

#include <map>

#include "file/bucket_probe.h"
#include "file/gap_files.h"

namespace penstock::file {
namespace {

class PartitionObjects final : public Participant {
 public:
  PartitionObjects(const Layout& layout, std::shared_ptr<Spool> spool, const Partition& partition,
                   Deadline deadline)
      : layout_(layout),
        spool_(std::move(spool)),
        prefix_(layout, layout.state_folder(partition), deadline) {}

  // Throws. False if another member has written the state meanwhile.
  SinkResult<bool> try_claim(const CheckpointUpdate& claim) {
    // Without exactly_once, the records of a lost upload are simply read again.
    const auto before = prefix_.recover(!layout_.is_exactly_once && claim.previous_fence == 0);
    if (claim.is_released != nullptr && *claim.is_released)
      return std::unexpected(Failure::stale());
    stored_ = {claimed_checkpoint(checkpoint_of(before), claim, layout_.is_exactly_once)};
    if (!layout_.is_exactly_once) return prefix_.take_over(stored_);
    const auto moved = move_checkpoint(prefix_, before, stored_.checkpoint);
    if (moved) stored_ = *moved;
    return moved.has_value();
  }

  [[nodiscard]] Checkpoint claimed() const override { return stored_.checkpoint; }

  FileId create(std::string_view group, const Message& first) override {
    return add_file(layout_.file_name(group, first), true);
  }

  SinkResult<> append(FileId file, std::string_view bytes, Deadline deadline) override {
    prefix_.set_deadline(deadline);
    return as_outage([&] {
      return judge(files_.at(file).append(*layout_.bucket, bytes, deadline), files_.at(file));
    });
  }

  SinkResult<> publish(std::span<const FileId> files, std::span<const Gap> gaps,
                       const Checkpoint& to, Deadline deadline) override {
    prefix_.set_deadline(deadline);
    return as_outage([&]() -> SinkResult<> {
      if (!incomplete_) {
        if (auto decided = decide(files, gaps, {.checkpoint = to}, nullptr, deadline); !decided)
          return decided;
      }
      return complete(to, names_uploads_);
    });
  }

  SinkResult<> prepare(std::span<const FileId> files, const Advance& advance,
                       const std::string& transaction, State& decision,
                       Deadline deadline) override {
    prefix_.set_deadline(deadline);
    prepared_ = advance.to;
    return as_outage([&] {
      return decide(
          files, advance.gaps,
          {.checkpoint = advance.to, .condition = Condition{transaction, stored_.checkpoint}},
          &decision, deadline);
    });
  }

  SinkResult<> commit(const std::string& transaction, const State& decision,
                      Deadline deadline) override {
    if (!transaction_) transaction_.emplace(prefix_.transaction(transaction));
    transaction_->set_deadline(deadline);
    return as_outage([&]() -> SinkResult<> {
      if (transaction_->decide(decision, false)) return {};
      return std::unexpected(Failure::stale());
    });
  }

  SinkResult<> finish(Deadline deadline) override {
    prefix_.set_deadline(deadline);
    return as_outage([&] { return complete(prepared_, true); });
  }

  void remove_decision(const std::string& /*transaction*/, Deadline /*deadline*/) override {
    std::ignore = as_outage([&]() -> SinkResult<> {
      transaction_->remove();
      return {};
    });
    transaction_.reset();
  }

  SinkResult<std::optional<Checkpoint>> read(Deadline deadline) override {
    prefix_.set_deadline(deadline);
    return as_outage(
        [&]() -> SinkResult<std::optional<Checkpoint>> { return checkpoint_of(prefix_.peek()); });
  }

 private:
  FileId add_file(const std::string& name, bool is_data) {
    files_.try_emplace(++files_made_, prefix_.unique_key(name), is_data, spool_);
    return files_made_;
  }

  // Uploads what is left of the files, and writes the state. Without a `decision` the state names
  // the files, which is the point of no return: from then on, whoever owns the partition completes
  // them.
  SinkResult<> decide(std::span<const FileId> files, std::span<const Gap> gaps, State state,
                      State* decision, Deadline deadline) {
    std::vector<FileId> all{files.begin(), files.end()};
    if (!gaps.empty()) {
      if (!gap_list_)
        gap_list_ = add_file(GapFiles{prefix_}.name_for(gaps, state.checkpoint.fence), false);
      if (!has_gap_lines_) {
        FileUpload& list = files_.at(*gap_list_);
        if (auto added =
                judge(list.append(*layout_.bucket, GapFiles::to_text(gaps), deadline), list);
            !added)
          return added;
        has_gap_lines_ = true;
      }
      all.push_back(*gap_list_);
    }
    if (auto sent = send_last_parts(all, deadline); !sent) return sent;
    state.gaps_origin = stored_.gaps_origin;
    std::vector<aws::Upload> shared;
    for (const FileId file : all)
      (decision != nullptr && file != gap_list_ ? shared : state.uploads)
          .push_back(files_.at(file).upload());
    if (!prefix_.write(state)) return std::unexpected(Failure::stale());
    if (decision != nullptr) decision->uploads = std::move(shared);
    for (const FileId file : all) files_.erase(file);
    gap_list_.reset();
    has_gap_lines_ = false;
    names_uploads_ = !all.empty();
    incomplete_ = std::move(state.uploads);
    return {};
  }

  // Completes the uploads that the state names.
  SinkResult<> complete(const Checkpoint& to, bool rewrites_state) {
    prefix_.complete(*incomplete_);
    if (!incomplete_->empty()) {
      // The next owner may have completed it, and a reader moved it away.
      if (!holds_fence()) return std::unexpected(Failure::stale());
      prefix_.report_lost(incomplete_->front());
    }
    stored_.checkpoint = to;
    // If this write finds another owner, the files are published all the same.
    if (rewrites_state) std::ignore = prefix_.write(stored_);
    incomplete_.reset();
    return {};
  }

  SinkResult<> send_last_parts(std::span<const FileId> files, Deadline deadline) {
    return send_each(
        files.size(), [&](size_t i) { return files_.at(files[i]).has_small_rest(); },
        [&](size_t i) {
          FileUpload& file = files_.at(files[i]);
          return judge(file.send_last_part(*layout_.bucket, deadline), file);
        });
  }

  SinkResult<> judge(const SinkResult<FileUpload::Sent>& sent, const FileUpload& file) {
    if (!sent) return std::unexpected(sent.error());
    if (*sent == FileUpload::Sent::all) return {};
    if (!holds_fence()) return std::unexpected(Failure::stale());
    return std::unexpected(Failure{
        Verdict::fatal, "s3_error",
        fmt::format(
            "something has aborted the upload of {}. Its records are not committed: let lifecycle "
            "rules keep uploads for longer than roll.age, and start again",
            layout_.bucket->url_of(file.upload().key))});
  }

  [[nodiscard]] bool holds_fence() const {
    const auto state = prefix_.peek();
    return state && state->checkpoint.fence == stored_.checkpoint.fence;
  }

  const Layout& layout_;
  std::shared_ptr<Spool> spool_;
  BucketState prefix_;
  // With no uploads.
  State stored_;
  std::map<FileId, FileUpload> files_;
  FileId files_made_ = 0;

  // The rest say how far a publish() has come.
  std::optional<FileId> gap_list_;
  bool has_gap_lines_ = false;
  // Set once the state is written.
  std::optional<std::vector<aws::Upload>> incomplete_;
  bool names_uploads_ = false;
  Checkpoint prepared_;
  // Only for the participant that commits.
  std::optional<BucketState> transaction_;
};

class BucketPublisher final : public FolderPublisher {
 public:
  BucketPublisher(Layout layout, std::shared_ptr<Spool> spool)
      : layout_(std::move(layout)), spool_(std::move(spool)) {}

  SinkResult<> prepare(Deadline deadline) override {
    if (auto opened = spool_->open(); !opened) return opened;
    const std::scoped_lock lock{mutex_};
    return as_outage([&]() -> SinkResult<> {
      if (!ignored_condition_ && layout_.is_exactly_once)
        ignored_condition_ = ignored_condition(layout_, deadline);
      if (!ignored_condition_ || ignored_condition_->empty()) return {};
      return std::unexpected(
          Failure{Verdict::fatal, "s3_error", explain_ignored_condition(*ignored_condition_)});
    });
  }

  SinkResult<std::unique_ptr<Participant>> claim_participant(const CheckpointUpdate& claim,
                                                             Deadline deadline) override {
    if (auto ready = prepare(deadline); !ready) return std::unexpected(std::move(ready.error()));
    return as_outage([&]() -> SinkResult<std::unique_ptr<Participant>> {
      constexpr int most_tries = 3;
      for (int tries = 0; tries < most_tries; ++tries) {
        auto objects =
            std::make_unique<PartitionObjects>(layout_, spool_, claim.partition, deadline);
        const auto is_claimed = objects->try_claim(claim);
        if (!is_claimed) return std::unexpected(is_claimed.error());
        if (*is_claimed) return objects;
      }
      return std::unexpected(Failure::down(
          "s3_error", "another member keeps writing the state of " + to_string(claim.partition)));
    });
  }

  [[nodiscard]] size_t parallel_claims() const override { return parallel_requests; }

  // A key cannot be in the way of another.
  SinkResult<> check(Batch /*batch*/) override { return {}; }

  [[nodiscard]] std::string how_to_forget(const Partition& partition) const override {
    return "stop all members and delete the folder " +
           layout_.bucket->url_of((layout_.state_folder(partition) / "").string());
  }

 private:
  Layout layout_;
  std::shared_ptr<Spool> spool_;
  // Guards the result of the probe.
  std::mutex mutex_;
  std::optional<std::string> ignored_condition_;
};

}  // namespace

std::optional<State> move_checkpoint(BucketState& prefix, const std::optional<State>& before,
                                     const Checkpoint& to) {
  const GapFiles gaps{prefix};
  auto [state, skipped] = GapFiles::move(before, to);
  if (!skipped.empty())
    state.uploads.push_back(
        prefix.upload(gaps.name_for(skipped, to.fence), GapFiles::to_text(skipped), false));
  if (!prefix.take_over(state)) return std::nullopt;
  gaps.forget_from(to);
  state.uploads.clear();
  return state;
}

std::unique_ptr<FolderPublisher> make_bucket_publisher(const Layout& layout,
                                                       std::shared_ptr<Spool> spool) {
  return std::make_unique<BucketPublisher>(layout, std::move(spool));
}

}  // namespace penstock::file
