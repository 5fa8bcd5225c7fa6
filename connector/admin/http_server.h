#pragma once

#include <functional>
#include <list>
#include <string>
#include <thread>

#include "base/clock.h"
#include "base/files.h"

namespace penstock::admin {

struct Response {
  int status = 200;
  std::string type = "text/plain; charset=utf-8";
  std::string body;
};

// Answers GET and HEAD from one thread that never blocks on a client. A client has ten seconds in
// total and a request of 16 KiB. With 64 clients connected, a new one replaces the oldest, so slow
// clients cannot lock out a probe. docs/architecture.md says why this is not a library.
class HttpServer {
 public:
  // Gets the path without its query. It is called from the server's thread.
  using Handler = std::function<Response(std::string_view path)>;

  HttpServer(Descriptor listener, Handler handler);
  ~HttpServer();

 private:
  struct Client {
    Descriptor socket;
    Deadline deadline;
    std::string request;
    // Empty until the request is complete.
    std::string reply;
    size_t sent = 0;
  };

  void run(const std::stop_token& stop);
  void admit();
  // Returns whether to keep the connection open.
  bool serve(Client& client) const;
  [[nodiscard]] std::string reply_to(std::string_view request) const;

  Descriptor listener_;
  Handler handler_;
  // The oldest first.
  std::list<Client> clients_;
  std::jthread thread_;
};

}  // namespace penstock::admin
