#include "file/bucket_state.h"

#include "base/digest.h"
#include "base/resources.h"

namespace penstock::file {

BucketState::BucketState(const Layout& layout, const FilePath& folder, Deadline deadline)
    : layout_(layout),
      bucket_(*layout.bucket),
      folder_(folder),
      state_key_(folder / ".state"),
      tag_('-' + hex(digest("sha256", folder.string()).substr(0, 6))),
      writer_(random_hex(8)),
      deadline_(deadline) {}

std::optional<State> BucketState::parse(const std::optional<aws::Bucket::Object>& object) const {
  if (!object) return std::nullopt;
  return parse_state_or_throw(object->content, bucket_.url_of(state_key_));
}

std::optional<State> BucketState::load() {
  const auto object = bucket_.get(state_key_, deadline_);
  etag_ = object ? object->etag : "";
  return parse(object);
}

std::optional<State> BucketState::peek() const {
  auto state = parse(bucket_.get(state_key_, deadline_));
  if (!state || !state->condition) return state;
  return resolved(*state, is_commit(transaction(state->condition->transaction).peek()));
}

bool BucketState::write(State state) {
  state.writer = writer_;
  auto etag = bucket_.put_if(state_key_, to_text(state), etag_, deadline_);
  if (etag) etag_ = std::move(*etag);
  return etag.has_value();
}

BucketState BucketState::transaction(const std::string& id) const {
  return {layout_, folder_.parent_path() / transactions_folder / id, deadline_};
}

bool BucketState::decide(const State& proposal, bool accepts_loss) {
  if (!decision_) {
    // It is read first, because a store without conditions would let it be replaced.
    auto found = load();
    if (!found) found = write(proposal) ? proposal : load();
    if (!found) throw aws::StoreError{bucket_.url_of(state_key_) + " has just been removed"};
    decision_ = std::move(found);
  }
  if (!decision_->uploads.empty()) {
    complete(decision_->uploads);
    if (!decision_->uploads.empty() && !accepts_loss) report_lost(decision_->uploads.front());
    // Otherwise a file that a reader has moved away would later pass for lost.
    std::ignore = write(commit_decision());
  }
  return is_commit(decision_);
}

void BucketState::complete(std::vector<aws::Upload>& uploads) const {
  const auto is_done = [](const aws::Upload& upload) { return upload.id.empty(); };
  std::erase_if(uploads, is_done);
  run_side_by_side(uploads.size(), parallel_requests, [&](size_t i) {
    if (bucket_.complete(uploads[i], deadline_) || bucket_.exists(uploads[i].key, deadline_))
      uploads[i].id.clear();
  });
  std::erase_if(uploads, is_done);
}

std::string BucketState::unique_key(const std::string& name) const {
  return layout_.root / with_suffix(name, tag_ + random_hex(4));
}

aws::Upload BucketState::upload(const std::string& name, std::string_view content,
                                bool is_data) const {
  aws::Upload upload = bucket_.begin_upload(unique_key(name), is_data, deadline_);
  for (size_t at = 0; at < content.size(); at += aws::Bucket::part_size) {
    if (!bucket_.add_part(upload, content.substr(at, aws::Bucket::part_size), deadline_))
      throw aws::StoreError{
          fmt::format("the upload of {} was aborted", bucket_.url_of(upload.key))};
  }
  return upload;
}

std::optional<State> BucketState::recover(bool accepts_loss) {
  auto state = load();
  if (state && state->condition)
    state = resolved(*state, transaction(state->condition->transaction).decide({}, accepts_loss));
  if (state) {
    complete(state->uploads);
    if (!state->uploads.empty() && !accepts_loss) report_lost(state->uploads.front());
    state->uploads.clear();
  }
  // They are listed before the state is written. If that write works, their owners are fenced off,
  // and no state can ever name them. A later listing could show the uploads of the next owner.
  strays_ = bucket_.list_uploads(
      layout_.root / "", [&](std::string_view key) { return key.contains(tag_); }, deadline_);
  return state;
}

bool BucketState::take_over(State state) {
  if (!write(state)) return false;
  if (!state.uploads.empty()) {
    complete(state.uploads);
    if (!state.uploads.empty()) report_lost(state.uploads.front());
    // Otherwise a file that a reader has moved away would later pass for lost.
    if (!write(state)) return false;
  }
  try {
    run_side_by_side(strays_.size(), parallel_requests,
                     [&](size_t i) { bucket_.abort(strays_[i], deadline_); });
  } catch (const aws::StoreError&) {  // NOLINT(bugprone-empty-catch): the next owner tries again.
  }
  return true;
}

void BucketState::report_lost(const aws::Upload& upload) const {
  throw aws::StoreError{
      fmt::format("the store has neither {} nor its upload. If something has just moved the file "
                  "away, put an empty object "
                  "under that key until the sink goes on. If a lifecycle rule has aborted the "
                  "upload, its records are not "
                  "committed: stop all members and run penstock offsets reset --to +0, which may "
                  "repeat other records",
                  bucket_.url_of(upload.key))};
}

std::vector<std::string> BucketState::list() const {
  const std::string prefix = folder_ / "";
  std::vector<std::string> names;
  for (auto page = bucket_.list(prefix, "", deadline_); !page.empty();
       page = bucket_.list(prefix, page.back().key, deadline_)) {
    for (const aws::Bucket::Entry& entry : page) {
      // A list's name starts with a digit. The folder for replays sorts after those.
      if (entry.key.size() > prefix.size() && entry.key[prefix.size()] > '9') return names;
      names.push_back(entry.key.substr(prefix.size()));
    }
  }
  return names;
}

std::string BucketState::read(const std::string& name) const {
  return bucket_.get(folder_ / name, deadline_).value_or(aws::Bucket::Object{}).content;
}

void BucketState::replace(const std::string& name, std::string_view content) const {
  bucket_.put(folder_ / name, content, false, deadline_);
}

std::string BucketState::from_root(const std::string& name) const {
  return (folder_ / name).string().substr((layout_.root / "").string().size());
}

}  // namespace penstock::file
