#pragma once

#include <cstdint>
#include <functional>
#include <numeric>
#include <stdexcept>
#include <string>
#include <vector>

#include "base/machine.h"

// What the simulations share.
namespace penstock {

// So many from 0, or only the one in PENSTOCK_SEED. PENSTOCK_SEEDS replaces the count.
inline std::vector<uint64_t> seeds(size_t count) {
  if (const std::string chosen = environment("PENSTOCK_SEED"); !chosen.empty())
    return {std::stoull(chosen)};
  if (const std::string more = environment("PENSTOCK_SEEDS"); !more.empty())
    count = std::stoull(more);
  std::vector<uint64_t> all(count);
  std::iota(all.begin(), all.end(), 0);
  return all;
}

struct Violation : std::runtime_error {
  using std::runtime_error::runtime_error;
};

inline void expect(bool holds, const std::string& otherwise) {
  if (!holds) throw Violation{otherwise};
}

// Empty if there is none.
inline std::string violation_in(const std::function<void()>& simulate) {
  try {
    simulate();
    return "";
  } catch (const Violation& violation) {
    return violation.what();
  }
}

}  // namespace penstock
