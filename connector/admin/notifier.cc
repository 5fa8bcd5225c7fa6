#include "admin/notifier.h"

#include <sys/socket.h>
#include <sys/un.h>

#include "admin/view.h"
#include "base/wakeup.h"

namespace penstock::admin {
namespace {

std::string status_line(const Status& status) {
  const std::string trouble = View{status}.why_unready();
  return status.plan->log.secrets().shown(fmt::format(
      "{}; {}",
      trouble.empty() ? "reading " + count_of(status.partitions.size(), "partition") : trouble,
      to_string(status.totals)));
}

}  // namespace

Notifier::Notifier(StatusSource status) : status_(std::move(status)) {
  if (address_.empty()) return;
  if (address_.front() == '@') address_.front() = '\0';
  socket_ = Descriptor{socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0)};
  const timeval timeout{.tv_sec = 1};
  setsockopt(socket_.get(), SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout);
  thread_ = std::jthread{[this](const std::stop_token& stop) { run(stop); }};
}

void Notifier::tell(std::string_view state) const {
  if (!socket_) return;
  sockaddr_un address{.sun_family = AF_UNIX};
  const size_t size =
      offsetof(sockaddr_un, sun_path) + address_.copy(address.sun_path, sizeof address.sun_path);
  sendto(socket_.get(), &state.front(), state.size(), MSG_NOSIGNAL,
         reinterpret_cast<const sockaddr*>(&address), static_cast<socklen_t>(size));
}

void Notifier::run(const std::stop_token& stop) const {
  pthread_setname_np(pthread_self(), "systemd");
  for (TimePoint last_seen; sleep_until(Clock::now() + std::chrono::milliseconds{500}, stop);) {
    const Status status = status_();
    const bool has_moved = std::exchange(last_seen, status.taken_at) != status.taken_at;
    const bool is_alive = has_moved && status.worker_overdue == Duration{0};
    tell(fmt::format("STATUS={}{}", status_line(status), is_alive ? "\nWATCHDOG=1" : ""));
  }
}

}  // namespace penstock::admin
