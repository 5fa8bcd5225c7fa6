#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "base/clock.h"

namespace penstock {

// A real HTTP server on a loopback port, which keeps what it gets.
class Receiver {
 public:
  struct Request {
    std::string method;
    // As it was sent, with its escapes.
    std::string target;
    // By their names in lower case.
    std::map<std::string, std::string> headers;
    std::string body;
    int client_port = 0;
    TimePoint at;
    int status = 0;
  };
  struct Response {
    int status = 200;
    std::map<std::string, std::string> headers;
    std::string body;
  };
  // Called from many threads at once.
  using CallResponse = std::function<Response(const Request&)>;

  Receiver() : Receiver([](const Request&) { return Response{200}; }) {}
  explicit Receiver(CallResponse answer);
  ~Receiver();

  [[nodiscard]] std::string url() const;
  // Those that were answered.
  [[nodiscard]] std::vector<Request> requests() const;
  [[nodiscard]] size_t arrived() const;
  // The lines of the bodies that were answered with a success.
  [[nodiscard]] std::vector<std::string> accepted() const;

  // While it is held, requests arrive and get no answer.
  void hold(bool is_held);

 private:
  struct Server;
  std::unique_ptr<Server> server_;
};

}  // namespace penstock
