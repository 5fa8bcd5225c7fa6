#pragma once

#include <functional>
#include <initializer_list>

namespace penstock::cli {

// From now on these signals go to `handle`, one at a time, on a thread of their own. Call it before
// any other thread is made.
void watch_signals(std::initializer_list<int> signals, std::function<void(int)> handle);

// Each HTTP lane takes three descriptors, and the usual soft limit is 1,024.
void raise_descriptor_limit();

// Leaves without destructors, which would wait for a hung sink or a dead broker.
[[noreturn]] void exit_now(int status);

}  // namespace penstock::cli
