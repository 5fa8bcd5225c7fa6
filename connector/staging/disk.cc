#include "staging/disk.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <cerrno>
#include <cstdio>

#include "base/files.h"
#include "base/units.h"

namespace penstock {
namespace {

namespace fs = std::filesystem;

DiskError sync_error(const FilePath& path) {
  return DiskError{
      fmt::format("cannot sync {}: {}; check the disk", path.string(), system_error_text()), true};
}

void throw_if(const std::error_code& error, std::string_view action, const FilePath& path) {
  if (!error) return;
  errno = error.value();
  throw disk_error(action, path);
}

class RealFile final : public Disk::File {
 public:
  RealFile(FilePath path, Descriptor descriptor)
      : path_(std::move(path)), descriptor_(std::move(descriptor)) {}

  void append(std::string_view data) override {
    if (!write_all(descriptor_.get(), data)) throw disk_error("write to", path_);
  }

  void sync() override {
    if (fdatasync(descriptor_.get()) != 0) throw sync_error(path_);
  }

  bool try_lock() override {
    if (flock(descriptor_.get(), LOCK_EX | LOCK_NB) == 0) return true;
    if (errno != EWOULDBLOCK) throw disk_error("lock", path_);
    return false;
  }

 private:
  FilePath path_;
  Descriptor descriptor_;
};

class RealDisk final : public Disk {
 public:
  std::unique_ptr<File> open(const FilePath& path, uint64_t keep) override {
    if (keep > 0 && size(path) < keep) return nullptr;
    Descriptor file{
        ::open(path.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC | (keep == 0 ? O_CREAT : 0), 0666)};
    if (!file || ftruncate(file.get(), static_cast<off_t>(keep)) != 0)
      throw disk_error("open", path);
    return std::make_unique<RealFile>(path, std::move(file));
  }

  std::optional<std::string> read(const FilePath& path) override {
    if (!size(path)) return std::nullopt;
    auto text = read_file(path, GiB);
    if (!text) throw DiskError{path.string() + ": " + text.error()};
    return std::move(*text);
  }

  std::optional<uint64_t> size(const FilePath& path) override {
    if (struct stat status{}; lstat(path.c_str(), &status) == 0) return status.st_size;
    if (errno != ENOENT) throw disk_error("look at", path);
    return std::nullopt;
  }

  std::vector<std::string> list(const FilePath& folder) override {
    std::vector<std::string> names;
    std::error_code error;
    for (fs::directory_iterator at{folder, error}; !error && at != end(at); at.increment(error))
      names.push_back(at->path().filename());
    throw_if(error, "list", folder);
    return names;
  }

  bool is_obstructed(const FilePath& folder) override {
    return access((folder / "").c_str(), F_OK) != 0 && errno == ENOTDIR;
  }

  void make_folders(const FilePath& folder) override {
    std::error_code error;
    fs::create_directories(folder, error);
    throw_if(error, "make the folder", folder);
  }

  void sync_folder(const FilePath& path) override {
    const Descriptor folder{::open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)};
    if (!folder && errno != ENOENT && errno != EACCES) throw disk_error("open", path);
    if (folder && fsync(folder.get()) != 0 && errno != EINVAL && errno != EROFS)
      throw sync_error(path);
  }

  void replace(const FilePath& from, const FilePath& to) override {
    if (std::rename(from.c_str(), to.c_str()) != 0) throw disk_error("move a file to", to);
  }

  bool move_if_free(const FilePath& from, const FilePath& to) override {
    if (renameat2(AT_FDCWD, from.c_str(), AT_FDCWD, to.c_str(), RENAME_NOREPLACE) == 0) return true;
    // NFS does not support RENAME_NOREPLACE, and fails with EINVAL.
    if (errno != EEXIST && errno != EINVAL) throw disk_error("move a file to", to);
    if (errno == EEXIST || size(to)) return false;
    replace(from, to);
    return true;
  }

  void remove(const FilePath& path) override {
    if (unlink(path.c_str()) != 0 && errno != ENOENT) throw disk_error("remove", path);
  }
};

}  // namespace

Failure failure_of(const DiskError& error) {
  Failure failure = Failure::down("file_error", error.what());
  if (error.is_fatal) failure.verdict = Verdict::fatal;
  return failure;
}

DiskError disk_error(std::string_view action, const FilePath& path) {
  const bool is_full = errno == ENOSPC || errno == EDQUOT || errno == EFBIG;
  const char* remedy = is_full          ? "make room"
                       : errno == EXDEV ? "keep all its folders on one file system"
                                        : "check the path and its rights";
  return DiskError{
      fmt::format("cannot {} {}: {}; {}", action, path.string(), system_error_text(), remedy)};
}

Disk& real_disk() {
  static RealDisk disk;
  return disk;
}

}  // namespace penstock
