#pragma once

#include "base/log.h"
#include "base/log_output.h"

namespace penstock {

// A new logger, with no secrets yet, that writes to standard error.
inline Logger test_log() {
  static auto* const output = new LogOutput;
  return Logger{*output};
}

}  // namespace penstock
