#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <thread>

#include "base/files.h"
#include "base/log.h"
#include "base/text.h"
#include "base/units.h"
#include "file/csv_tail.h"
#include "file/disk_verdicts.h"
#include "file/writers.h"

namespace penstock::file {
namespace {

namespace fs = std::filesystem;

constexpr off_t block_size = 64 * KiB;

void unlock(const Descriptor* file) { flock(file->get(), LOCK_UN); }

class Appender final : public Writer {
 public:
  Appender(const fs::path& path, LineFormat format, Logger log)
      : path_(fs::absolute(path)), format_(std::move(format)), log_(std::move(log)) {}

  SinkResult<> prepare(Deadline /*deadline*/) override {
    return is_at_path() ? SinkResult<>{} : open_path();
  }

  WriteResult write(Batch batch, Deadline deadline) override {
    if (auto ready = prepare(deadline); !ready) return std::unexpected(ready.error());
    while (flock(file_.get(), LOCK_EX | LOCK_NB) != 0) {
      if (errno != EWOULDBLOCK) return down("lock");
      if (Clock::now() > deadline) {
        return std::unexpected(Failure::down(
            "file_error", path_.string() + " stays locked by another process; wake or end that "
                                           "one, or give each member a path of its own"));
      }
      std::this_thread::sleep_for(std::chrono::milliseconds{1});
    }
    const std::unique_ptr<const Descriptor, decltype(&unlock)> lock{&file_, unlock};
    if (!has_own_header()) {
      return std::unexpected(Failure::down(
          "file_error",
          path_.string() + R"( starts with another header than "columns" gives; move it away)"));
    }
    if (auto cut = cut_torn_tail(); !cut) return std::unexpected(cut.error());
    if (end_ == 0 && !write_all(file_.get(), format_.csv_header)) return down("write to");
    if (end_ == 0) end_ = std::ssize(format_.csv_header);

    const off_t start = end_;
    off_t written_out = start;
    const bool is_written = write_lines(file_.get(), batch, format_, buffer_, [&](size_t bytes) {
      end_ += static_cast<off_t>(bytes);
      // Starts writing to the disk while the rest is copied. Only the sync below makes it durable.
      if (end_ - written_out < static_cast<off_t>(MiB)) return;
      sync_file_range(file_.get(), written_out, end_ - written_out, SYNC_FILE_RANGE_WRITE);
      written_out = end_;
    });
    if (!is_written) {
      auto failure = down("write to");
      // The whole batch is retried, so what was written of it is removed.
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
    return std::unexpected(Failure::down("file_error", disk_error(what, path_).what()));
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
    if (!file) return down("open");
    if (!fs::is_regular_file(path_, ignored)) {
      return std::unexpected(Failure::down(
          "file_error", path_.string() + " is not a plain file, and cannot be synced; "
                                         "name one, or use type: stdout"));
    }
    // A new file's name is durable only once its folder is synced. The same holds for new folders.
    return guarded([&]() -> SinkResult<> {
      for (fs::path at = fs::canonical(path_, ignored); at.has_relative_path();)
        real_disk().sync_folder(at = at.parent_path());
      file_ = std::move(file);
      return {};
    });
  }

  bool read_at(off_t place, off_t count) {
    buffer_.resize(static_cast<size_t>(count));
    return pread(file_.get(), buffer_.data(), buffer_.size(), place) == count;
  }

  // Whether the file starts with this sink's CSV header, or holds only the start of that header. A
  // file that a spreadsheet has saved may have a BOM and CRLF.
  bool has_own_header() {
    const std::string& header = format_.csv_header;
    if (header.empty() || end_ > 0) return true;
    if (!read_at(0, std::min<off_t>(lseek(file_.get(), 0, SEEK_END), std::ssize(header) + 4)))
      return false;
    replace_all(buffer_, "\r\n", "\n");
    return header.starts_with(without_bom(buffer_).substr(0, header.size()));
  }

  [[nodiscard]] std::unexpected<Failure> refuse_to_cut(std::string_view cause, off_t whole) const {
    return std::unexpected(Failure::down(
        "file_error",
        fmt::format("{} {}, so its end may hold whole records and is not cut off; correct the file "
                    "or move it away, or, if all after its first {} is one half-written record, "
                    "cut that off with truncate -s {}",
                    path_.string(), cause, count_of(static_cast<uint64_t>(whole), "byte"), whole)));
  }

  SinkResult<off_t> end_of_last_line(off_t size) {
    off_t whole = 0;
    bool has_other_lines = false;
    for (off_t at = size; at > 0 && whole == 0;) {
      const off_t count = std::min(at, block_size);
      at -= count;
      if (!read_at(at, count)) return down("read the end of");
      const size_t line_end = buffer_.rfind('\n');
      const size_t tail = line_end == std::string::npos ? 0 : line_end + 1;
      if (tail > 0) whole = at + static_cast<off_t>(tail);
      // Penstock writes no line with a carriage return, so one in the tail may end a whole record.
      const size_t carriage_return = buffer_.find('\r', tail);
      has_other_lines |= carriage_return != std::string::npos &&
                         at + static_cast<off_t>(carriage_return) + 1 < size;
    }
    if (has_other_lines)
      return refuse_to_cut("has lines that end in a carriage return alone", whole);
    return whole;
  }

  SinkResult<off_t> end_of_last_row(off_t size) {
    CsvTail tail{format_.csv_header, end_ > 0 && end_ < size ? end_ : 0};
    for (off_t at = tail.start(); at < size; at += std::ssize(buffer_)) {
      if (!read_at(at, std::min(size - at, block_size))) return down("read the end of");
      tail.read(buffer_);
    }
    if (tail.is_torn_row()) return tail.start();
    return refuse_to_cut(tail.stray_quote()
                             ? fmt::format("has a stray quote at byte {}", *tail.stray_quote() + 1)
                             : fmt::format("has an unclosed quote or a lone carriage return in the "
                                           "row that starts at byte {}",
                                           tail.start() + 1),
                         tail.start());
  }

  // A crash can leave half a record, which was not committed and will come again. More than one
  // record is never cut.
  SinkResult<> cut_torn_tail() {
    const off_t size = lseek(file_.get(), 0, SEEK_END);
    if (size < 0) return down("read the end of");
    if (size == end_) return {};
    const auto whole = format_.csv_header.empty() ? end_of_last_line(size) : end_of_last_row(size);
    if (!whole) return std::unexpected(whole.error());
    if (*whole < size) {
      if (ftruncate(file_.get(), *whole) != 0) return down("cut the end of");
      log_.warn("{} ended in half a line; cut off its last {}", path_.string(),
                count_of(static_cast<uint64_t>(size - *whole), "byte"));
    }
    end_ = *whole;
    return {};
  }

  fs::path path_;
  LineFormat format_;
  Logger log_;
  Descriptor file_;
  // Where this writer's last line ended, or -1.
  off_t end_ = -1;
  std::string buffer_;
};

}  // namespace

std::unique_ptr<Writer> make_appender(const FilePath& path, LineFormat format, Logger log) {
  return std::make_unique<Appender>(path, std::move(format), std::move(log));
}

}  // namespace penstock::file
