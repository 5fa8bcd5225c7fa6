#pragma once

#include <functional>
#include <string>
#include <thread>

#include "base/files.h"

namespace penstock {

// Listens on a loopback port, and gives each connection a thread, until it is closed with the
// server.
class SocketServer {
 public:
  explicit SocketServer(const std::function<void(int socket)>& serve);
  SocketServer(const SocketServer&) = delete;
  SocketServer& operator=(const SocketServer&) = delete;
  ~SocketServer();
  [[nodiscard]] int port() const { return port_; }

 private:
  Descriptor listener_;
  int port_ = 0;
  std::jthread thread_;
};

// Empty once the other side has gone.
std::string receive_some(int socket);
bool send_all(int socket, std::string_view data);

// Passes data between `socket` and a loopback port. It hangs up, without passing on the answer,
// after the first request for which `loses_answer` holds.
void relay(int socket, int port, const std::function<bool(const std::string&)>& loses_answer);

}  // namespace penstock
