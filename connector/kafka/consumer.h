#pragma once

#include <memory>

#include "kafka/settings.h"
#include "kafka/source.h"

namespace penstock::kafka {

struct ConnectError {
  std::string message;
  // The settings are at fault, and no broker was asked.
  bool is_configuration = false;
};

// A source on real brokers. It has reached them and the group's coordinator, within ten seconds,
// but has not joined yet.
[[nodiscard]] std::expected<std::unique_ptr<Source>, ConnectError> connect_consumer(
    SourceSettings settings);

}  // namespace penstock::kafka
