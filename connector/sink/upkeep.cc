#include "sink/upkeep.h"

#include "sink/checkpoint.h"

namespace penstock {

std::string replay_key(const Item& item) {
  return fmt::format("{}/{}", Landmark::of(*item.message).hash, item.part);
}

}  // namespace penstock
