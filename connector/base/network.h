#pragma once

#include <string>

#include "base/clock.h"
#include "base/files.h"
#include "base/result.h"

// TCP, by addresses written as `host:port` or `[::1]:port`.
namespace penstock::network {

// Asks no name server.
[[nodiscard]] Result<> check_address(const std::string& address);

// Connects, and hangs up.
[[nodiscard]] Result<> reach(const std::string& address, Deadline deadline);

// The socket does not block. With no host, it listens on every IPv4 interface.
[[nodiscard]] Result<Descriptor> listen_on(const std::string& address);
[[nodiscard]] std::string address_of(const Descriptor& socket);

}  // namespace penstock::network
