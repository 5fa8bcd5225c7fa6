#pragma once

// The process's start and its end. From before main() on, descriptors 0, 1 and 2 are taken, and
// SIGHUP, SIGTERM and SIGINT are held back until the command chooses one of the ways in signals.h.
namespace penstock::cli {

// Each HTTP lane takes three descriptors, and the usual soft limit is 1,024.
void raise_descriptor_limit();

// Writes what standard output has buffered. Returns `status`, or a failure if that cannot be done.
[[nodiscard]] int finish_output(int status);

// Leaves without destructors, which would wait for a hung sink or a dead broker. It waits for the
// reader of standard output, and a few seconds for the log's; a signal or a stop's limit ends both.
[[noreturn]] void exit_now(int status);

}  // namespace penstock::cli
