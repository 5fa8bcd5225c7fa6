#pragma once

#include "support/database.h"
#include "support/live.h"
#include "support/receiver.h"

namespace penstock {

// configs/orders.yaml on real services, with orders of which one in a hundred is bad.
class OrdersScenario {
 public:
  struct Audit {
    // Orders that some sink lacks, with no dead letter and no drop to account for it.
    size_t lost = 0;
    size_t repeated = 0;
    // Dead letters or deliveries that should not exist.
    size_t unexpected = 0;
  };

  OrdersScenario();

  void produce(int count);
  // The table takes inserts and has no key, so that a repeat shows.
  [[nodiscard]] std::unique_ptr<Program> start(const std::vector<std::string>& flags = {}) const;
  [[nodiscard]] Audit audit() const;

  Live live{6};
  Database database;
  Receiver receiver;
  std::string pipeline;
  int produced = 0;
};

// The number decides whether it is good, a test order or bad, and how.
std::string make_order(int number);

}  // namespace penstock
