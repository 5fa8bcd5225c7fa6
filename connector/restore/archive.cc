#include "restore/archive.h"

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <thread>

#include "aws/bucket.h"
#include "base/files.h"
#include "base/text.h"
#include "config/scalars.h"

namespace penstock {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

// From TOPIC-PARTITION-OFFSET[SUFFIX].jsonl[.gz|.zst].
std::optional<std::pair<Partition, ArchiveFile>> parse_file_name(std::string_view name) {
  constexpr size_t offset_digits = 20;
  const size_t end = name.rfind(".jsonl");
  const std::string_view extension = end == std::string_view::npos ? "" : name.substr(end);
  if (extension != ".jsonl" && extension != ".jsonl.gz" && extension != ".jsonl.zst")
    return std::nullopt;
  const auto fields = split(name.substr(0, end), '-');
  // In a bucket, one more field follows the offset.
  for (size_t at = fields.size() - 1; at >= 2 && at + 2 >= fields.size(); --at) {
    const std::string_view digits = fields[at].substr(0, fields[at].find('_'));
    const auto offset = parse_integer(digits);
    const auto number = parse_integer(fields[at - 1]);
    if (digits.size() != offset_digits || !offset || !number || fields[at - 1].size() > 10 ||
        *number > INT32_MAX)
      continue;
    return std::pair{Partition{{name.begin(), fields[at - 2].end()}, static_cast<int32_t>(*number)},
                     ArchiveFile{.first_offset = *offset,
                                 .compression = extension.ends_with(".gz")    ? Compression::gzip
                                                : extension.ends_with(".zst") ? Compression::zstd
                                                                              : Compression::none}};
  }
  return std::nullopt;
}

class FolderArchive final : public Archive {
 public:
  explicit FolderArchive(fs::path folder) : folder_(std::move(folder)) {}

  Result<std::string> read(const ArchiveFile& file, uint64_t position, size_t count) override {
    std::ifstream input{file.name, std::ios::binary};
    std::string bytes(count, '\0');
    if (input.seekg(static_cast<std::streamoff>(position))
            .read(bytes.data(), static_cast<std::streamsize>(count)))
      return bytes;
    return fail("cannot read {}: {}", file.name,
                input.eof() ? "it has become shorter" : system_error_text());
  }

  [[nodiscard]] std::string describe(const std::string& name) const override { return name; }

 private:
  Result<> visit_files(const OnFile& on_file) override try {
    if (fs::is_regular_file(folder_)) return on_file(folder_, fs::file_size(folder_));
    for (fs::recursive_directory_iterator at{folder_,
                                             fs::directory_options::follow_directory_symlink};
         at != fs::end(at); ++at) {
      if (at->path().filename().string().starts_with('.')) {
        at.disable_recursion_pending();
      } else if (auto taken =
                     at->is_directory() ? Result<>{} : on_file(at->path(), at->file_size());
                 !taken) {
        return taken;
      }
    }
    return {};
  } catch (const fs::filesystem_error& error) {
    return fail("cannot list {}: {}", (error.path1().empty() ? folder_ : error.path1()).string(),
                error.code().message());
  }

  fs::path folder_;
};

class BucketArchive final : public Archive {
 public:
  BucketArchive(const aws::Location& location, aws::StoreOptions options, const Logger& log,
                const std::atomic<bool>& stops)
      : bucket_(location.bucket, std::move(options), log),
        prefix_(location.prefix.empty() ? "" : location.prefix + '/'),
        warnings_(log, 1),
        stops_(stops) {}

  Result<std::string> read(const ArchiveFile& file, uint64_t position, size_t count) override {
    return with_retries(5min, [&](Deadline deadline) {
      return bucket_.read(file.name, position, count, deadline);
    });
  }

  [[nodiscard]] std::string describe(const std::string& name) const override {
    return bucket_.url_of(name);
  }

 private:
  template <class Request>
  auto with_retries(Duration patience, const Request& request)
      -> Result<decltype(request(Deadline{}))> {
    const Deadline end = Clock::now() + patience;
    for (Duration backoff = 100ms;; backoff = std::min<Duration>(2 * backoff, 2s)) {
      try {
        return request(Clock::now() + 30s);
      } catch (const aws::StoreError& error) {
        if (!error.is_temporary || stops_ || Clock::now() >= end) return fail("{}", error.what());
        warnings_.write(LogLevel::warn, fmt::format("{}. Trying again", error.what()));
      }
      std::this_thread::sleep_for(backoff);
    }
  }

  Result<> visit_files(const OnFile& on_file) override {
    for (std::string last;;) {
      // Someone is waiting for the plan, and a wrong endpoint should show soon.
      const auto page = with_retries(
          5s, [&](Deadline deadline) { return bucket_.list(prefix_, last, deadline); });
      if (!page) return std::unexpected(page.error());
      if (page->empty()) return {};
      last = page->back().key;
      for (const auto& [key, size] : *page) {
        const bool is_hidden =
            ('/' + key.substr(prefix_.size())).contains("/.") || key.ends_with('/');
        if (auto taken = is_hidden ? Result<>{} : on_file(key, size); !taken) return taken;
      }
    }
  }

  aws::Bucket bucket_;
  std::string prefix_;
  LogThrottle warnings_;
  const std::atomic<bool>& stops_;
};

}  // namespace

Result<std::unique_ptr<Archive>> Archive::open(const std::string& place, const Logger& log,
                                               const std::atomic<bool>& stops) {
  if (!aws::Location::is_url(place)) {
    if (!config::check_not_url(place))
      return fail("--from takes a folder, or a URL that starts with s3://");
    return std::make_unique<FolderArchive>(place);
  }
  const auto location = aws::Location::parse(place);
  if (!location) return std::unexpected(location.error());
  config::Problems problems;
  aws::StoreOptions options = aws::StoreSettings{}.read(problems);
  if (problems.has_errors()) return fail("--from{}", problems.lines(log.secrets()).front());
  return std::make_unique<BucketArchive>(*location, std::move(options), log, stops);
}

Result<ArchiveListing> Archive::list() {
  constexpr uint64_t most_files = 1'000'000;
  ArchiveListing listing;
  uint64_t count = 0;
  const auto visited = visit_files([&](std::string name, uint64_t size) -> Result<> {
    auto parsed = parse_file_name(std::string_view{name}.substr(name.rfind('/') + 1));
    if (!parsed) {
      ++listing.other_files;
      listing.other_file = describe(name);
      return {};
    }
    if (++count > most_files)
      return fail("the archive has more than {} files; restore its folders one after the other",
                  format_count(most_files));
    parsed->second.name = std::move(name);
    parsed->second.size = size;
    listing.partitions[parsed->first].push_back(std::move(parsed->second));
    return {};
  });
  if (!visited) return std::unexpected(visited.error());
  for (auto& [partition, files] : listing.partitions)
    std::ranges::sort(
        files, {}, [](const ArchiveFile& file) { return std::tie(file.first_offset, file.name); });
  return listing;
}

}  // namespace penstock
