#include "base/output_queue.h"

#include <poll.h>
#include <unistd.h>

#include <cerrno>
#include <utility>

#include "base/units.h"

namespace penstock {

void write_text(int descriptor, std::string_view text) {
  while (!text.empty()) {
    if (const ssize_t count = write(descriptor, text.data(), text.size()); count >= 0) {
      text.remove_prefix(static_cast<size_t>(count));
    } else if (errno == EAGAIN) {
      pollfd writable{.fd = descriptor, .events = POLLOUT};
      poll(&writable, 1, -1);
    } else if (errno != EINTR) {
      return;
    }
  }
}

void OutputQueue::run() {
  for (;;) {
    std::unique_lock lock{mutex_};
    if (texts_.empty()) {
      is_empty_ = true;
      is_stalled_ = false;
      emptied_.notify_all();
      pushed_.wait(lock, [this] { return !texts_.empty(); });
    }
    const uint64_t dropped = std::exchange(dropped_, 0);
    const std::string text = std::move(texts_.front());
    texts_.pop_front();
    bytes_ -= text.size();
    lock.unlock();
    if (dropped > 0) write_text(descriptor_, note_gap_(dropped));
    write_text(descriptor_, text);
  }
}

void OutputQueue::push(std::string text) {
  const std::scoped_lock lock{mutex_};
  for (; !texts_.empty() && bytes_ + text.size() > MiB; texts_.pop_front()) {
    bytes_ -= texts_.front().size();
    ++dropped_;
  }
  bytes_ += text.size();
  texts_.push_back(std::move(text));
  is_empty_ = false;
  pushed_.notify_one();
}

void OutputQueue::wait_briefly() {
  std::unique_lock lock{mutex_};
  if (!emptied_.wait_for(lock, Duration{50}, [this] { return is_empty_ || is_stalled_; }))
    is_stalled_ = true;
}

void OutputQueue::wait_until_empty(Deadline deadline) {
  std::unique_lock lock{mutex_};
  emptied_.wait_until(lock, deadline, [this] { return is_empty_; });
}

bool OutputQueue::is_stalled() {
  const std::scoped_lock lock{mutex_};
  return is_stalled_;
}

}  // namespace penstock
