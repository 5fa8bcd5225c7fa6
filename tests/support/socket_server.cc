#include "support/socket_server.h"

#include <netinet/in.h>
#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <list>
#include <stdexcept>

namespace penstock {
namespace {

sockaddr_in loopback(int port) {
  return {.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
}

Descriptor new_socket() { return Descriptor{socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)}; }

}  // namespace

SocketServer::SocketServer(const std::function<void(int)>& serve) : listener_(new_socket()) {
  sockaddr_in address = loopback(0);
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  socklen_t size = sizeof address;
  if (bind(listener_.get(), generic, size) != 0 || listen(listener_.get(), 64) != 0 ||
      getsockname(listener_.get(), generic, &size) != 0)
    throw std::runtime_error{system_error_text()};
  port_ = ntohs(address.sin_port);
  thread_ = std::jthread{[this, serve] {
    std::list<Descriptor> sockets;
    std::list<std::jthread> threads;
    while (sockets.emplace_back(accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC))) {
      threads.emplace_back([&serve, socket = sockets.back().get()] {
        serve(socket);
        shutdown(socket, SHUT_RDWR);
      });
    }
    for (const Descriptor& each : sockets) shutdown(each.get(), SHUT_RDWR);
  }};
}

SocketServer::~SocketServer() { shutdown(listener_.get(), SHUT_RDWR); }

std::string receive_some(int socket) {
  std::string data(65536, '\0');
  data.resize(std::max<ssize_t>(recv(socket, data.data(), data.size(), 0), 0));
  return data;
}

bool send_all(int socket, std::string_view data) {
  return send(socket, data.data(), data.size(), MSG_NOSIGNAL) == std::ssize(data);
}

void relay(int socket, int port, const std::function<bool(const std::string&)>& loses_answer) {
  const Descriptor far = new_socket();
  const sockaddr_in address = loopback(port);
  if (connect(far.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) return;
  std::array<pollfd, 2> ends{{{socket, POLLIN}, {far.get(), POLLIN}}};
  for (bool is_doomed = false; poll(ends.data(), ends.size(), -1) > 0;) {
    const bool is_request = ends[0].revents != 0;
    const std::string data = receive_some(is_request ? socket : far.get());
    if (data.empty() || (is_doomed && !is_request) ||
        !send_all(is_request ? far.get() : socket, data))
      return;
    is_doomed = is_doomed || (is_request && loses_answer(data));
  }
}

}  // namespace penstock
