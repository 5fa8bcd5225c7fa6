#pragma once

#include <string>

#include "base/clock.h"

// How the log's lines reach standard error. Until detach_output(), the thread that logs writes
// them, and waits for as long as the reader makes it. Thread-safe.
namespace penstock::log {

// From now on a thread of the log's own writes them, so that a reader that has stalled holds up no
// other. Call it once.
void detach_output();

// Waits until all lines so far are written, or until the deadline.
void flush(Deadline deadline);

// Writes a line with no time and no level, in its turn.
void print(const std::string& line);

}  // namespace penstock::log
