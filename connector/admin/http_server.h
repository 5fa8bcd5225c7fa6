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

// Answers GET and HEAD from one thread that waits for no client, so a slow or hostile one costs a
// descriptor and a few KiB for a few seconds, and keeps no other out. cpp-httplib would give each a
// thread, and bounds neither its queue nor, on Debian 12, the length of a request.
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
    // Empty until the request is whole.
    std::string reply;
    size_t sent = 0;
  };

  void run(const std::stop_token& stop);
  void admit();
  // Returns whether the client is still to be served.
  bool serve(Client& client) const;
  [[nodiscard]] std::string reply_to(std::string_view request) const;

  Descriptor listener_;
  Handler handler_;
  // The oldest first.
  std::list<Client> clients_;
  std::jthread thread_;
};

}  // namespace penstock::admin
