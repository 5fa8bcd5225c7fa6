#include "file/shared_files.h"

#include <map>

#include "base/digest.h"
#include "base/resources.h"

namespace penstock::file {
namespace {

class SharedFiles final : public SharedPublisher {
 public:
  SharedFiles(std::unique_ptr<FolderPublisher> publisher, std::unique_ptr<const FileFormat> format)
      : publisher_(std::move(publisher)), format_(std::move(format)) {}

  SinkResult<> prepare(Deadline deadline) override { return publisher_->prepare(deadline); }

  SinkResult<Checkpoints> claim(std::span<const CheckpointUpdate> partitions,
                                Deadline deadline) override {
    std::vector<SinkResult<std::unique_ptr<Participant>>> results(partitions.size());
    run_side_by_side(partitions.size(), publisher_->parallel_claims(), [&](size_t i) {
      results[i] = publisher_->claim_participant(partitions[i], deadline);
    });
    Checkpoints claimed;
    for (size_t i = 0; i < partitions.size(); ++i) {
      if (!results[i]) return std::unexpected(std::move(results[i].error()));
      claimed[partitions[i].partition] = (*results[i])->claimed();
      shares_[partitions[i].partition] = {std::move(*results[i])};
    }
    return claimed;
  }

  [[nodiscard]] size_t most_claims() const override { return claims_at_once; }

  [[nodiscard]] std::string how_to_forget(const Partition& partition) const override {
    return publisher_->how_to_forget(partition);
  }

  SinkResult<Admitted> admit(Batch batch, Deadline /*deadline*/) override {
    if (auto checked = publisher_->check(batch); !checked)
      return std::unexpected(std::move(checked.error()));
    return Admitted{batch, format_->take_ignored_fields()};
  }

  [[nodiscard]] std::string_view group_of(const Item& item) const override {
    return format_->group_of(item);
  }

  NewFile create(const Item& first) override {
    Share& share = shares_.at(*first.message->partition);
    share.files.push_back(share.participant->create(group_of(first), *first.message));
    files_.push_back({share.participant.get(), share.files.back()});
    return {files_.size() - 1, format_->make_encoder()};
  }

  SinkResult<> append(FileId file, std::string_view bytes, Deadline deadline) override {
    return files_.at(file).participant->append(files_.at(file).id, bytes, deadline);
  }

  SinkResult<> publish(std::span<Advance> advances, Deadline deadline) override {
    if (transaction_.empty()) transaction_ = random_hex(12);
    const auto prepare_each = std::bind_front(prepare_one, std::cref(transaction_), deadline);
    if (auto prepared = for_each(advances, Step::staged, prepare_each); !prepared) return prepared;
    State decision = commit_decision();
    Participant* committer = nullptr;
    for (const Advance& advance : advances) {
      if (advance.is_fenced) continue;
      const Share& share = shares_.at(advance.partition);
      if (committer == nullptr) committer = share.participant.get();
      std::ranges::copy(share.listed.renames, std::back_inserter(decision.renames));
      std::ranges::copy(share.listed.uploads, std::back_inserter(decision.uploads));
    }
    if (committer != nullptr) {
      if (auto committed = committer->commit(transaction_, decision, deadline); !committed)
        return committed;
      if (auto finished = for_each(advances, Step::prepared, std::bind_front(finish_one, deadline));
          !finished)
        return finished;
      committer->remove_decision(transaction_, deadline);
    }
    discard();
    return {};
  }

  void discard() override {
    for (auto& [partition, share] : shares_) share = {std::move(share.participant)};
    files_.clear();
    transaction_.clear();
  }

 private:
  enum class Step : uint8_t { staged, prepared, finished };

  // One partition's part in the next transaction.
  struct Share {
    std::unique_ptr<Participant> participant;
    std::vector<PartitionPublisher::FileId> files;
    // Its entries for the decision.
    State listed;
    Step step = Step::staged;
  };
  struct File {
    Participant* participant = nullptr;
    PartitionPublisher::FileId id = 0;
  };

  // Runs `action` on the partitions that are at `step`. Those with files upload them side by side
  // themselves, so they take turns.
  SinkResult<> for_each(std::span<Advance> advances, Step step,
                        const std::function<SinkResult<>(Advance&, Share&)>& action) {
    std::vector<Advance*> quick;
    for (Advance& advance : advances) {
      Share& share = shares_.at(advance.partition);
      if (advance.is_fenced || share.step != step) continue;
      if (step != Step::staged || share.files.empty()) {
        quick.push_back(&advance);
      } else if (auto done = action(advance, share); !done) {
        return done;
      }
    }
    std::vector<SinkResult<>> results(quick.size());
    run_side_by_side(quick.size(), publisher_->parallel_claims(), [&](size_t i) {
      results[i] = action(*quick[i], shares_.at(quick[i]->partition));
    });
    const auto failed = std::ranges::find(results, false, &SinkResult<>::has_value);
    return failed == results.end() ? SinkResult<>{} : *failed;
  }

  static SinkResult<> prepare_one(const std::string& transaction, Deadline deadline,
                                  Advance& advance, Share& share) {
    auto prepared =
        share.participant->prepare(share.files, advance, transaction, share.listed, deadline);
    if (prepared) share.step = Step::prepared;
    advance.is_fenced =
        !prepared && prepared.error().verdict == Verdict::stale && !advance.has_records;
    return advance.is_fenced ? SinkResult<>{} : prepared;
  }

  static SinkResult<> finish_one(Deadline deadline, Advance& /*advance*/, Share& share) {
    auto finished = share.participant->finish(deadline);
    if (finished) share.step = Step::finished;
    return finished;
  }

  std::unique_ptr<FolderPublisher> publisher_;
  std::unique_ptr<const FileFormat> format_;
  std::map<Partition, Share> shares_;
  std::vector<File> files_;
  // Empty until a publish() has begun.
  std::string transaction_;
};

}  // namespace

std::unique_ptr<SharedPublisher> make_shared_files(std::unique_ptr<FolderPublisher> publisher,
                                                   std::unique_ptr<const FileFormat> format) {
  return std::make_unique<SharedFiles>(std::move(publisher), std::move(format));
}

}  // namespace penstock::file
