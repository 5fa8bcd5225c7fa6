#pragma once

#include <memory>
#include <string>

namespace penstock::cli {

// An HTTP service on a loopback port that takes any POST, and fails now and then.
class DemoReceiver {
 public:
  // Takes its port.
  DemoReceiver();
  ~DemoReceiver();

  [[nodiscard]] std::string url() const;
  // Starts its threads.
  void start();

 private:
  struct Server;
  std::unique_ptr<Server> server_;
};

}  // namespace penstock::cli
