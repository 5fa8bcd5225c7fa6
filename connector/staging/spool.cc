#include "staging/spool.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "base/machine.h"

namespace penstock {
namespace {

// A block that is partly used is a hole in the file, so a small buffer takes little disk.
constexpr size_t spool_block_size = 256 * KiB;

}  // namespace

std::shared_ptr<Spool> Spool::in_temporary_folder() {
  const std::string folder = environment("TMPDIR");
  return std::make_shared<Spool>(folder.empty() ? "/var/tmp" : folder,
                                 "set TMPDIR to a writable folder that has room");
}

SinkResult<> Spool::open() {
  const std::scoped_lock lock{mutex_};
  if (file_) return {};
  std::string name = folder_ / ".penstock-spool-XXXXXX";
  Descriptor file{mkostemp(name.data(), O_CLOEXEC)};
  if (!file || unlink(name.c_str()) != 0) return std::unexpected(failure("create"));
  file_ = std::move(file);
  return {};
}

uint32_t Spool::take_block() {
  const std::scoped_lock lock{mutex_};
  if (free_blocks_.empty()) return blocks_++;
  const uint32_t block = free_blocks_.back();
  free_blocks_.pop_back();
  return block;
}

void Spool::release(const std::vector<uint32_t>& blocks) {
  const std::scoped_lock lock{mutex_};
  free_blocks_.insert(free_blocks_.end(), blocks.rbegin(), blocks.rend());
  if (free_blocks_.size() < blocks_ || ftruncate(file_.get(), 0) != 0) return;
  free_blocks_.clear();
  blocks_ = 0;
}

// If the kernel has failed to write a page back, it may have dropped it, and a read gives old
// bytes. This call reports such a failure, once, without forcing anything to the disk.
bool Spool::has_lost_data() {
  const std::scoped_lock lock{mutex_};
  if (sync_file_range(file_.get(), 0, 1, SYNC_FILE_RANGE_WAIT_BEFORE) != 0)
    has_lost_data_ |= errno == EIO || errno == ENOSPC || errno == EDQUOT;
  return has_lost_data_;
}

Failure Spool::failure(std::string_view action) const {
  return Failure::down("file_error", fmt::format("cannot {} a temporary file in {}: {}; {}", action,
                                                 folder_.string(), system_error_text(), remedy_));
}

off_t SpoolBuffer::place_of(size_t position) const {
  return static_cast<off_t>(blocks_[position / spool_block_size] * spool_block_size +
                            position % spool_block_size);
}

SinkResult<> SpoolBuffer::append(std::string_view bytes) {
  if (bytes.empty()) return {};
  if (auto opened = spool_->open(); !opened) return opened;
  for (size_t done = 0; done < bytes.size();) {
    const size_t position = size_ + done;
    if (position / spool_block_size == blocks_.size()) blocks_.push_back(spool_->take_block());
    const size_t count =
        std::min(bytes.size() - done, spool_block_size - position % spool_block_size);
    const ssize_t written = pwrite(spool_->file_.get(), &bytes[done], count, place_of(position));
    if (written < 0) return std::unexpected(spool_->failure("write to"));
    done += static_cast<size_t>(written);
  }
  size_ += bytes.size();
  spool_->size_ += bytes.size();
  return {};
}

SinkResult<> SpoolBuffer::read(size_t position, size_t count, std::string& out) const {
  const size_t end = std::min(size_, position + count);
  if (position >= end) return {};
  size_t at = out.size();
  out.resize(at + end - position);
  while (position < end) {
    const ssize_t got =
        pread(spool_->file_.get(), &out[at],
              std::min(end - position, spool_block_size - position % spool_block_size),
              place_of(position));
    if (got <= 0) break;
    at += static_cast<size_t>(got);
    position += static_cast<size_t>(got);
  }
  if (position == end && !spool_->has_lost_data()) return {};
  Failure failure = spool_->failure("read");
  failure.verdict = Verdict::fatal;
  return std::unexpected(std::move(failure));
}

void SpoolBuffer::clear() {
  if (blocks_.empty()) return;
  spool_->size_ -= std::exchange(size_, 0);
  spool_->release(std::exchange(blocks_, {}));
}

}  // namespace penstock
