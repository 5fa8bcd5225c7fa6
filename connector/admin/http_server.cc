#include "admin/http_server.h"

#include <poll.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include <array>
#include <map>

#include "base/text.h"
#include "base/units.h"

namespace penstock::admin {
namespace {

using namespace std::chrono_literals;

constexpr size_t max_clients = 64;
constexpr size_t max_request_size = 16 * KiB;
constexpr Duration client_time_limit = 10s;

std::string to_text(const Response& response, bool has_body) {
  static const std::map<int, const char*> reasons{{200, "OK"},
                                                  {400, "Bad Request"},
                                                  {404, "Not Found"},
                                                  {405, "Method Not Allowed"},
                                                  {431, "Request Header Fields Too Large"},
                                                  {503, "Service Unavailable"}};
  return fmt::format(
      "HTTP/1.1 {} {}\r\nContent-Type: {}\r\nContent-Length: {}\r\nConnection: close\r\n"
      "Allow: GET, HEAD\r\nCache-Control: no-store\r\nX-Content-Type-Options: nosniff\r\n"
      "Content-Security-Policy: default-src 'none'; script-src 'unsafe-inline'; "
      "style-src 'unsafe-inline'; img-src data:; connect-src 'self'\r\n\r\n{}",
      response.status, reasons.at(response.status), response.type, response.body.size(),
      has_body ? response.body : "");
}

}  // namespace

HttpServer::HttpServer(Descriptor listener, Handler handler)
    : listener_(std::move(listener)),
      handler_(std::move(handler)),
      thread_([this](const std::stop_token& stop) { run(stop); }) {}

HttpServer::~HttpServer() {
  thread_.request_stop();
  shutdown(listener_.get(), SHUT_RDWR);
}

void HttpServer::run(const std::stop_token& stop) {
  pthread_setname_np(pthread_self(), "admin port");
  // On Linux this lowers only this thread's priority, so a flood of requests cannot slow the
  // pipeline.
  setpriority(PRIO_PROCESS, static_cast<id_t>(gettid()), getpriority(PRIO_PROCESS, 0) + 10);
  std::vector<pollfd> watched;
  while (!stop.stop_requested()) {
    watched.assign({{listener_.get(), POLLIN}});
    for (const Client& client : clients_) {
      const bool sends = client.sent < client.reply.size();
      watched.push_back({client.socket.get(), static_cast<short>(sends ? POLLOUT : POLLIN)});
    }
    poll(watched.data(), watched.size(),
         clients_.empty() ? -1 : milliseconds_until(clients_.front().deadline));
    auto events = watched.begin();
    for (auto at = clients_.begin(); at != clients_.end();) {
      const bool stays = ((++events)->revents == 0 || serve(*at)) && Clock::now() < at->deadline;
      at = stays ? std::next(at) : clients_.erase(at);
    }
    if (watched.front().revents != 0) admit();
  }
}

void HttpServer::admit() {
  Descriptor socket{accept4(listener_.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC)};
  // With no descriptor left, the listener would stay ready and this thread would spin.
  if (!socket) return std::this_thread::sleep_for(20ms);
  if (clients_.size() == max_clients) clients_.pop_front();
  clients_.push_back({std::move(socket), Clock::now() + client_time_limit});
}

bool HttpServer::serve(Client& client) const {
  const int socket = client.socket.get();
  if (client.sent == client.reply.size()) {
    std::array<char, 4 * KiB> block{};
    const ssize_t size = recv(socket, block.data(), block.size(), 0);
    if (size <= 0) return size < 0 && errno == EAGAIN;
    client.request.append(block.data(), static_cast<size_t>(size));
    // Closing with unread data would reset the connection, and the client would miss the reply.
    if (!client.reply.empty()) return client.request.size() < 4 * max_request_size;
    client.reply = reply_to(client.request);
    if (client.reply.empty()) return true;
  }
  const std::string_view rest = std::string_view{client.reply}.substr(client.sent);
  const ssize_t size = send(socket, &rest.front(), rest.size(), MSG_NOSIGNAL);
  if (size < 0) return errno == EAGAIN;
  client.sent += static_cast<size_t>(size);
  if (client.sent == client.reply.size()) shutdown(socket, SHUT_WR);
  return true;
}

std::string HttpServer::reply_to(std::string_view request) const {
  if (!request.contains("\n\r\n") && !request.contains("\n\n")) {
    if (request.size() <= max_request_size) return "";
    return to_text({.status = 431, .body = "the request is too long\n"}, true);
  }
  const auto words = split(request.substr(0, request.find('\n')), ' ');
  if (words.size() != 3 || !words[2].starts_with("HTTP/1."))
    return to_text({.status = 400, .body = "this is not HTTP/1\n"}, true);
  if (words[0] != "GET" && words[0] != "HEAD")
    return to_text({.status = 405, .body = "only GET and HEAD are allowed\n"}, true);
  return to_text(handler_(words[1].substr(0, words[1].find('?'))), words[0] == "GET");
}

}  // namespace penstock::admin
