#include "sink/sink_admin.h"

#include "sink/checkpoint.h"

namespace penstock {

std::string replay_key(const Item& item) {
  return fmt::format("{}/{}", LogFingerprint::of(*item.message).hash, item.part);
}

}  // namespace penstock
