#include "support/receiver.h"

#include <httplib.h>

#include <atomic>
#include <thread>

#include "base/text.h"
#include "support/scratch.h"

namespace penstock {

struct Receiver::Server {
  httplib::Server http;
  int port = 0;
  std::mutex mutex;
  std::vector<Request> requests;
  std::atomic<size_t> arrived = 0;
  std::atomic<bool> is_held = false;
  std::jthread thread;
};

Receiver::Receiver(CallResponse answer) : server_(std::make_unique<Server>()) {
  const auto handle = [this, answer = std::move(answer)](const httplib::Request& in,
                                                         httplib::Response& out) {
    Request request{.method = in.method,
                    .target = in.target,
                    .body = in.body,
                    .client_port = in.remote_port,
                    .at = Clock::now()};
    for (const auto& [name, value] : in.headers) request.headers[to_lower(name)] = value;
    ++server_->arrived;
    server_->is_held.wait(true);
    const Response response = answer(request);
    out.status = request.status = response.status;
    out.body = response.body;
    for (const auto& [name, value] : response.headers) out.set_header(name, value);
    const std::scoped_lock lock{server_->mutex};
    server_->requests.push_back(std::move(request));
  };
  httplib::Server& http = server_->http;
  http.new_task_queue = [] { return new httplib::ThreadPool{80}; };
  http.set_tcp_nodelay(true).set_keep_alive_max_count(1'000'000).set_keep_alive_timeout(1);
  http.Post(".*", handle).Put(".*", handle).Get(".*", handle);
  server_->port = http.bind_to_any_port("127.0.0.1");
  server_->thread = std::jthread{[&http] { http.listen_after_bind(); }};
  eventually([&] { return http.is_running(); });
}

Receiver::~Receiver() {
  hold(false);
  server_->http.stop();
  server_->thread.join();
}

std::string Receiver::url() const { return "http://127.0.0.1:" + std::to_string(server_->port); }

std::vector<Receiver::Request> Receiver::requests() const {
  const std::scoped_lock lock{server_->mutex};
  return server_->requests;
}

size_t Receiver::arrived() const { return server_->arrived; }

std::vector<std::string> Receiver::accepted() const {
  const std::scoped_lock lock{server_->mutex};
  std::vector<std::string> lines;
  for (const Request& request : server_->requests) {
    if (request.status >= 300) continue;
    for (const auto line : split(trim(request.body), '\n')) lines.emplace_back(line);
  }
  return lines;
}

void Receiver::hold(bool is_held) {
  server_->is_held = is_held;
  server_->is_held.notify_all();
}

}  // namespace penstock
