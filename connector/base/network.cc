#include "base/network.h"

#include <netdb.h>
#include <poll.h>
#include <sys/socket.h>

#include <array>

#include "base/handle.h"
#include "base/units.h"

namespace penstock::network {
namespace {

using Addresses = Handle<addrinfo, freeaddrinfo>;

Result<Addresses> resolve(const std::string& address) {
  const size_t colon = address.rfind(':');
  std::string host = address.substr(0, colon);
  if (host.starts_with('[')) host = host.substr(1, host.size() - 2);
  const addrinfo hints{.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  const int error = getaddrinfo(host.empty() ? "0.0.0.0" : host.c_str(),
                                address.substr(colon + 1).c_str(), &hints, &found);
  if (error != 0) return fail("{}", gai_strerror(error));
  return Addresses{found};
}

Descriptor socket_for(const addrinfo& address) {
  return Descriptor{socket(address.ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)};
}

// Leaves `errno` set if it returns false.
bool connects(const addrinfo& address, Deadline deadline) {
  const Descriptor socket = socket_for(address);
  if (connect(socket.get(), address.ai_addr, address.ai_addrlen) == 0) return true;
  if (errno != EINPROGRESS) return false;
  pollfd watched{socket.get(), POLLOUT};
  int error = ETIMEDOUT;
  socklen_t size = sizeof error;
  if (poll(&watched, 1, milliseconds_until(deadline)) == 1)
    getsockopt(socket.get(), SOL_SOCKET, SO_ERROR, &error, &size);
  errno = error;
  return error == 0;
}

}  // namespace

Result<> check_address(const std::string& address) {
  const size_t colon = address.rfind(':');
  const int64_t port = parse_integer(address.substr(colon + 1)).value_or(-1);
  if (colon != std::string::npos && port >= 0 && port <= 65535 && !address.contains('/')) return {};
  return fail(R"(write the address as host:port, such as 127.0.0.1:9464, not as "{}")", address);
}

Result<> reach(const std::string& address, Deadline deadline) {
  const auto found = resolve(address);
  if (!found) return std::unexpected(found.error());
  for (const addrinfo* each = found->get(); each != nullptr; each = each->ai_next) {
    if (connects(*each, deadline)) return {};
  }
  return std::unexpected(system_error_text());
}

Result<Descriptor> listen_on(const std::string& address) {
  const auto found = resolve(address);
  if (!found) return std::unexpected(found.error());
  const addrinfo& first = **found;
  Descriptor socket = socket_for(first);
  const int on = 1;
  if (setsockopt(socket.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) != 0 ||
      bind(socket.get(), first.ai_addr, first.ai_addrlen) != 0 || listen(socket.get(), 128) != 0)
    return std::unexpected(system_error_text());
  return socket;
}

std::string address_of(const Descriptor& socket) {
  sockaddr_storage storage{};
  auto* address = reinterpret_cast<sockaddr*>(&storage);
  socklen_t size = sizeof storage;
  getsockname(socket.get(), address, &size);
  std::array<char, NI_MAXHOST> host{};
  std::array<char, NI_MAXSERV> port{};
  getnameinfo(address, size, host.data(), host.size(), port.data(), port.size(),
              NI_NUMERICHOST | NI_NUMERICSERV);
  return storage.ss_family == AF_INET6 ? fmt::format("[{}]:{}", host.data(), port.data())
                                       : fmt::format("{}:{}", host.data(), port.data());
}

}  // namespace penstock::network
