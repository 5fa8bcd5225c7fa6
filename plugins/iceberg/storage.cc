#include "iceberg/storage.h"

#include "base/resources.h"
#include "iceberg/errors.h"

namespace penstock::iceberg {
namespace {

// What follows `s3://`, or Hadoop's spellings of it.
std::optional<std::string_view> in_bucket(std::string_view location) {
  for (const std::string_view scheme : {"s3://", "s3a://", "s3n://"}) {
    if (location.starts_with(scheme)) return location.substr(scheme.size());
  }
  return std::nullopt;
}

std::optional<FilePath> on_disk(std::string_view location) {
  if (location.starts_with("file:"))
    location.remove_prefix(location.starts_with("file://") ? 7 : 5);
  return location.starts_with('/') ? std::optional{FilePath{location}} : std::nullopt;
}

// The folders up to the table's own may be new too.
void sync_folders_of(const FilePath& file) {
  constexpr int levels = 5;
  FilePath folder = file;
  for (int level = 0; level < levels; ++level)
    real_disk().sync_folder(folder = folder.parent_path());
}

void expect_sent(const SinkResult<FileUpload::Sent>& sent) {
  if (sent != FileUpload::Sent::all) throw TableError{sent ? Failure::stale() : sent.error()};
}

}  // namespace

std::shared_ptr<aws::Bucket> Buckets::get(const std::string& name,
                                          const aws::StoreOptions& options) {
  // Credentials that are handed out keep changing.
  constexpr size_t most_buckets = 32;
  const aws::Credentials& keys = options.account.given;
  const std::string identity =
      fmt::format("{} {} {} {} {}", name, options.endpoint, options.account.region,
                  keys.access_key_id, keys.secret_access_key + keys.session_token);
  const std::scoped_lock lock{mutex_};
  if (const auto found = buckets_.find(identity); found != buckets_.end()) return found->second;
  if (buckets_.size() >= most_buckets) buckets_.clear();
  return buckets_[identity] = std::make_shared<aws::Bucket>(name, options, log_);
}

bool Storage::supports(std::string_view location) {
  return in_bucket(location) || on_disk(location);
}

void Storage::configure(const Properties& settings) {
  const auto given = [&](std::string_view name) {
    const auto found = settings.find(name);
    return found != settings.end() && http::fits_in_header(found->second) ? found->second : "";
  };
  options_ = target_.store;
  if (!target_.has_own_credentials && !given("s3.access-key-id").empty()) {
    options_.account.given = {given("s3.access-key-id"),
                              given("s3.secret-access-key"),
                              given("s3.session-token"),
                              {},
                              "the catalog"};
  }
  for (const char* name : {"client.region", "s3.region"}) {
    if (!target_.has_own_region && !given(name).empty()) options_.account.region = given(name);
  }
  if (target_.has_own_endpoint || given("s3.endpoint").empty()) return;
  options_.endpoint = given("s3.endpoint");
  while (options_.endpoint.ends_with('/')) options_.endpoint.pop_back();
  if (options_.addressing == aws::StoreOptions::Addressing::automatic &&
      given("s3.path-style-access") == "false")
    options_.addressing = aws::StoreOptions::Addressing::virtual_host;
}

Storage::Place Storage::place_of(const std::string& location) const {
  if (const auto path = on_disk(location)) return {nullptr, *path};
  const std::string rest{in_bucket(location).value_or("")};
  const auto parsed = aws::Location::parse("s3://" + rest.substr(0, rest.find('/')));
  if (!parsed || !rest.contains('/'))
    throw_fatal("the table has a file at {}, which is neither in S3 nor on a disk", location);
  return {buckets_.get(parsed->bucket, options_), rest.substr(rest.find('/') + 1)};
}

std::optional<std::string> Storage::read(const std::string& location, Deadline deadline) const {
  const auto [bucket, name] = place_of(location);
  if (!bucket) return real_disk().read(name);
  return bucket->get(name, deadline).transform([](aws::Bucket::Object object) {
    return std::move(object.content);
  });
}

void Storage::write(const std::string& location, std::string_view content, bool is_data,
                    Deadline deadline) const {
  const auto [bucket, name] = place_of(location);
  if (bucket) return bucket->put(name, content, is_data, deadline);
  OutputFile file{*this, location, nullptr};
  file.append(content, deadline);
  file.finish(deadline);
}

void Storage::remove(std::span<const std::string> locations, Deadline deadline) const {
  std::ignore = guarded([&] {
    run_side_by_side(locations.size(), parallel_requests, [&](size_t i) {
      const auto [bucket, name] = place_of(locations[i]);
      if (bucket) return bucket->remove(name, deadline);
      real_disk().remove(name);
    });
  });
}

void Storage::clear_from(const std::string& folder, const std::string& first_name,
                         Deadline deadline) const {
  const auto [bucket, name] = place_of(folder + '/');
  if (!bucket) {
    if (!real_disk().size(name)) return;
    for (const std::string& file : real_disk().list(name)) {
      if (file >= first_name) real_disk().remove(name + file);
    }
    return;
  }
  const std::string first_key = name + first_name;
  for (auto page = bucket->list(name, first_key, deadline); !page.empty();
       page = bucket->list(name, page.back().key, deadline)) {
    for (const aws::Bucket::Entry& entry : page) {
      // Committed data must not depend on how well a store pages its listings.
      if (entry.key.starts_with(name) && entry.key >= first_key)
        bucket->remove(entry.key, deadline);
    }
  }
  const auto is_inside = [&prefix = name](std::string_view key) { return key.starts_with(prefix); };
  for (const aws::Upload& upload : bucket->list_uploads(name, is_inside, deadline))
    bucket->abort(upload, deadline);
}

OutputFile::OutputFile(const Storage& storage, std::string location, std::shared_ptr<Spool> spool)
    : storage_(storage),
      location_(std::move(location)),
      upload_(storage_.place_of(location_).name, true, std::move(spool)) {}

void OutputFile::append(std::string_view bytes, Deadline deadline) {
  const auto [bucket, name] = storage_.place_of(location_);
  if (bucket) return expect_sent(upload_.append(*bucket, bytes, deadline));
  if (size_ == 0) real_disk().make_folders(FilePath{name}.parent_path());
  const auto file = real_disk().open(name, size_);
  if (!file) throw TableError{Failure::stale()};
  file->append(bytes);
  // Syncs now, since only this descriptor is sure to report an error in its own writes.
  file->sync();
  size_ += bytes.size();
}

void OutputFile::finish(Deadline deadline) {
  const auto [bucket, name] = storage_.place_of(location_);
  if (bucket) return expect_sent(upload_.finish(*bucket, deadline));
  if (real_disk().size(name) != size_) throw TableError{Failure::stale()};
  sync_folders_of(name);
}

}  // namespace penstock::iceberg
