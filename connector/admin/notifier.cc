#include "admin/notifier.h"

#include <sys/socket.h>
#include <sys/un.h>

#include "base/wakeup.h"

namespace penstock::admin {
namespace {

std::string status_line(const Status& status) {
  const std::string trouble = View{status}.problem();
  return status.plan->log.secrets().shown(fmt::format(
      "{}; {}",
      trouble.empty() ? "reading " + count_of(status.partitions.size(), "partition") : trouble,
      to_string(status.totals)));
}

std::string status_line(const std::vector<View>& views) {
  const auto is_well = [](const View& view) { return view.problem().empty(); };
  std::string line = fmt::format("running {} of {}", std::ranges::count_if(views, is_well),
                                 count_of(views.size(), "pipeline"));
  if (std::ranges::all_of(views, is_well)) return line;
  const View& worst = *std::ranges::min_element(views, {}, &View::condition);
  const Plan& plan = *worst.status.plan;
  return plan.log.secrets().shown(fmt::format("{}; {}: {}", line, plan.name, worst.problem()));
}

}  // namespace

Notifier::Notifier(StatusSource status) {
  start([status = std::move(status), last_seen = TimePoint{}]() mutable {
    const Status now = status();
    const bool has_moved = std::exchange(last_seen, now.taken_at) != now.taken_at;
    return Report{status_line(now), has_moved && now.worker_overdue == Duration{0}};
  });
}

Notifier::Notifier(std::function<std::vector<View>()> views) {
  start([views = std::move(views)] {
    const std::vector<View> now = views();
    return Report{status_line(now), std::ranges::all_of(now, [](const View& view) {
                    return view.why_unhealthy().empty();
                  })};
  });
}

void Notifier::start(std::function<Report()> report) {
  if (address_.empty()) return;
  if (address_.front() == '@') address_.front() = '\0';
  socket_ = Descriptor{socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0)};
  const timeval timeout{.tv_sec = 1};
  setsockopt(socket_.get(), SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout);
  thread_ = std::jthread{[this, report = std::move(report)](const std::stop_token& stop) {
    pthread_setname_np(pthread_self(), "systemd");
    while (sleep_until(Clock::now() + std::chrono::milliseconds{500}, stop)) {
      const auto [line, is_alive] = report();
      tell(fmt::format("STATUS={}{}", line, is_alive ? "\nWATCHDOG=1" : ""));
    }
  }};
}

void Notifier::tell(std::string_view state) const {
  if (!socket_) return;
  sockaddr_un address{.sun_family = AF_UNIX};
  const size_t size =
      offsetof(sockaddr_un, sun_path) + address_.copy(address.sun_path, sizeof address.sun_path);
  sendto(socket_.get(), &state.front(), state.size(), MSG_NOSIGNAL,
         reinterpret_cast<const sockaddr*>(&address), static_cast<socklen_t>(size));
}

}  // namespace penstock::admin
