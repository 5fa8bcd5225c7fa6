#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <thread>

#include "base/files.h"
#include "base/log.h"
#include "base/units.h"
#include "file/writers.h"

namespace penstock::file {
namespace {

namespace fs = std::filesystem;

void unlock(const Descriptor* file) { flock(file->get(), LOCK_UN); }

class Appender final : public Writer {
 public:
  explicit Appender(const fs::path& path) : path_(fs::absolute(path)) {}

  SinkResult<> prepare(Deadline /*deadline*/) override {
    return is_at_path() ? SinkResult<>{} : open_path();
  }

  WriteResult write(Batch batch, Deadline deadline) override {
    if (auto ready = prepare(deadline); !ready) return std::unexpected(ready.error());
    while (flock(file_.get(), LOCK_EX | LOCK_NB) != 0) {
      if (errno != EWOULDBLOCK || Clock::now() > deadline) return down("cannot lock");
      std::this_thread::sleep_for(std::chrono::milliseconds{1});
    }
    const std::unique_ptr<const Descriptor, decltype(&unlock)> lock{&file_, unlock};
    if (!cut_torn_tail()) return down("cannot read the end of");

    const off_t start = end_;
    off_t written_out = start;
    const bool is_written = write_lines(file_.get(), batch, buffer_, [&](size_t bytes) {
      end_ += static_cast<off_t>(bytes);
      // Lets the disk work while the rest is copied. The sync below is what counts.
      if (end_ - written_out < static_cast<off_t>(MiB)) return;
      sync_file_range(file_.get(), written_out, end_ - written_out, SYNC_FILE_RANGE_WRITE);
      written_out = end_;
    });
    if (!is_written) {
      auto failure = down("cannot write to");
      // The batch comes again whole.
      end_ = ftruncate(file_.get(), start) == 0 ? start : -1;
      return failure;
    }
    if (fdatasync(file_.get()) != 0) {
      return std::unexpected(Failure{
          Verdict::fatal, "file_error",
          fmt::format("cannot sync {}: {}; check the disk", path_.string(), system_error_text())});
    }
    if (struct stat status{}; fstat(file_.get(), &status) == 0 && status.st_nlink == 0) {
      return std::unexpected(
          Failure::down("file_error", path_.string() + " was deleted during a write"));
    }
    return Written{};
  }

 private:
  [[nodiscard]] std::unexpected<Failure> down(std::string_view what) const {
    const bool is_full = errno == ENOSPC || errno == EDQUOT || errno == EFBIG;
    return std::unexpected(Failure::down(
        "file_error", fmt::format("{} {}: {}; {}", what, path_.string(), system_error_text(),
                                  is_full ? "make room" : R"(check "path" and its rights)")));
  }

  [[nodiscard]] bool is_at_path() const {
    struct stat named{};
    struct stat opened{};
    return file_ && stat(path_.c_str(), &named) == 0 && fstat(file_.get(), &opened) == 0 &&
           named.st_ino == opened.st_ino && named.st_dev == opened.st_dev;
  }

  SinkResult<> open_path() {
    file_ = {};
    end_ = -1;
    std::error_code ignored;
    fs::create_directories(path_.parent_path(), ignored);
    Descriptor file{open(path_.c_str(), O_RDWR | O_APPEND | O_CREAT | O_CLOEXEC, 0666)};
    if (!file) return down("cannot open");
    if (!fs::is_regular_file(path_, ignored)) {
      return std::unexpected(Failure::down(
          "file_error", path_.string() + " is not a plain file, and cannot be synced; "
                                         "name one, or use type: stdout"));
    }
    // A new name is durable only once its folder is, and so on up for new folders.
    for (fs::path at = fs::canonical(path_, ignored); at.has_relative_path();) {
      at = at.parent_path();
      const Descriptor folder{open(at.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)};
      if (folder && fsync(folder.get()) != 0 && errno != EINVAL && errno != EROFS)
        return down("cannot sync the folder of");
    }
    file_ = std::move(file);
    return {};
  }

  // A crash can leave half a line. Its record was not committed, and will come again.
  bool cut_torn_tail() {
    const off_t size = lseek(file_.get(), 0, SEEK_END);
    if (size == end_) return size >= 0;
    off_t whole = size;
    while (whole > 0) {
      buffer_.resize(std::min(static_cast<size_t>(whole), 64 * KiB));
      whole -= std::ssize(buffer_);
      if (pread(file_.get(), buffer_.data(), buffer_.size(), whole) != std::ssize(buffer_))
        return false;
      if (const size_t line_end = buffer_.rfind('\n'); line_end != std::string::npos) {
        whole += static_cast<off_t>(line_end) + 1;
        break;
      }
    }
    if (whole < size) {
      if (ftruncate(file_.get(), whole) != 0) return false;
      log::warn("{} ended in half a line; cut off its last {}", path_.string(),
                count_of(static_cast<uint64_t>(size - whole), "byte"));
    }
    end_ = whole;
    return true;
  }

  fs::path path_;
  Descriptor file_;
  // Where this writer's last line ended, or -1.
  off_t end_ = -1;
  std::string buffer_;
};

}  // namespace

std::unique_ptr<Writer> make_appender(const fs::path& path) {
  return std::make_unique<Appender>(path);
}

}  // namespace penstock::file
