#pragma once

#include <optional>
#include <string>
#include <vector>

#include "aws/bucket.h"
#include "file/disk_verdicts.h"
#include "file/layout.h"
#include "file/offset_lists.h"
#include "file/state_file.h"
#include "staging/file_upload.h"

namespace penstock::file {

// Turns an `aws::StoreError` into an outage.
template <class Step>
auto as_outage(const Step& step) -> decltype(step()) {
  try {
    return guarded(step);
  } catch (const aws::StoreError& error) {
    return std::unexpected(Failure::down("s3_error", error.what()));
  }
}

// One partition's hidden prefix in a bucket, which all members share: its state object and its
// lists. A bucket has no locks and no renames. So a file is uploaded but not completed, the state
// is replaced if nobody else has changed it, and only the uploads that a state names are completed.
// Throws `aws::StoreError`, and `DiskError` for a damaged state. Used by one thread at a time.
class BucketState final : public ListStore {
 public:
  // `folder` is a key prefix with no slash at its end. `layout` must outlive this.
  BucketState(const Layout& layout, const FilePath& folder, Deadline deadline);

  // For all later calls.
  void set_deadline(Deadline deadline) { deadline_ = deadline; }

  // A transaction that is not decided counts as aborted here.
  [[nodiscard]] std::optional<State> peek() const;
  // False if the state has changed since this object recovered or wrote it. After an exception,
  // call it again with the same state.
  [[nodiscard]] bool write(State state);
  // Completes the uploads, unless someone else has, and removes them from the list. Those that the
  // store has lost are left in it.
  void complete(std::vector<aws::Upload>& uploads) const;

  // The key for a file. It is never used twice, and shows that an upload belongs to this prefix.
  // `name` is relative to `Layout::root`.
  [[nodiscard]] std::string unique_key(const std::string& name) const;
  // Uploads a whole file without completing it.
  [[nodiscard]] aws::Upload upload(const std::string& name, std::string_view content,
                                   bool is_data) const;

  // Reads the state, decides its transaction, completes its uploads, and notes the uploads of this
  // prefix that it does not name. If the store has lost an upload, it throws, unless
  // `accepts_loss`.
  std::optional<State> recover(bool accepts_loss);
  // After recover(): writes the state, completes its uploads and aborts those that were noted,
  // unless they are complete. False if another has written the state meanwhile.
  [[nodiscard]] bool take_over(State state);

  // The prefix that holds a transaction's decision.
  [[nodiscard]] BucketState transaction(const std::string& id) const;
  // For such a prefix. Writes the decision unless there is one, and completes the uploads of a
  // commit. Returns whether it is a commit. After an exception, it goes on where it stopped.
  [[nodiscard]] bool decide(const State& proposal, bool accepts_loss);
  // Once no partition's state names the transaction.
  void remove() const { bucket_.remove(state_key_, deadline_); }

  [[noreturn]] void report_lost(const aws::Upload& upload) const;

  [[nodiscard]] std::vector<std::string> list() const override;
  [[nodiscard]] std::string read(const std::string& name) const override;
  void replace(const std::string& name, std::string_view content) const override;
  [[nodiscard]] std::string from_root(const std::string& name) const override;

 private:
  [[nodiscard]] std::optional<State> parse(const std::optional<aws::Bucket::Object>& object) const;
  // Also notes the ETag, for the next write().
  [[nodiscard]] std::optional<State> load();

  const Layout& layout_;
  aws::Bucket& bucket_;
  const FilePath folder_;
  const std::string state_key_;
  // In the keys of this prefix's uploads.
  const std::string tag_;
  // Makes this object's states differ from every other writer's.
  const std::string writer_;
  Deadline deadline_;
  // Empty if there was no state.
  std::string etag_;
  std::vector<aws::Upload> strays_;
  std::optional<State> decision_;
};

}  // namespace penstock::file
