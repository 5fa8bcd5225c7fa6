#pragma once

#include <map>
#include <string>
#include <vector>

namespace penstock::kafka {

struct Cluster {
  [[nodiscard]] std::vector<std::string> addresses() const {
    std::vector<std::string> all;
    all.reserve(brokers.size());
    for (const auto& [id, address] : brokers) all.push_back(address);
    return all;
  }

  // Each broker's advertised address, by broker id.
  std::map<int, std::string> brokers;
  // The number of partitions of each topic that this client may see.
  std::map<std::string, int> topics;
};

}  // namespace penstock::kafka
