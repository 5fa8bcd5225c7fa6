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

// Returns a source that has reached the brokers and the group's coordinator, but has not joined the
// group yet. Fails if they do not answer within ten seconds.
[[nodiscard]] std::expected<std::unique_ptr<Source>, ConnectError> connect_consumer(
    SourceSettings settings);

}  // namespace penstock::kafka
