#include "cli/demo/receiver.h"

#include <httplib.h>

#include <atomic>
#include <thread>

namespace penstock::cli {

struct DemoReceiver::Server {
  httplib::Server http;
  int port = 0;
  std::atomic<int> requests = 0;
  std::jthread thread;
};

DemoReceiver::DemoReceiver() : server_(std::make_unique<Server>()) {
  constexpr int failing_every = 400;
  constexpr size_t connections = 32;
  httplib::Server& http = server_->http;
  http.new_task_queue = [] { return new httplib::ThreadPool{connections}; };
  http.set_tcp_nodelay(true);
  http.set_keep_alive_max_count(1'000'000);
  http.Post(".*", [this](const httplib::Request&, httplib::Response& response) {
    const bool fails = ++server_->requests % failing_every == 0;
    response.status = fails ? 500 : 204;
    if (fails) response.set_content("the demo's receiver fails now and then", "text/plain");
  });
  server_->port = http.bind_to_any_port("127.0.0.1");
}

DemoReceiver::~DemoReceiver() { server_->http.stop(); }

std::string DemoReceiver::url() const {
  return "http://127.0.0.1:" + std::to_string(server_->port);
}

void DemoReceiver::start() {
  server_->thread = std::jthread{[this] { server_->http.listen_after_bind(); }};
}

}  // namespace penstock::cli
