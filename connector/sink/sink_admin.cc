#include "sink/sink_admin.h"

#include "sink/checkpoint.h"

namespace penstock {

std::string replay_key(const Item& item) {
  if (item.message->restore != 0)
    return fmt::format("restore-{:08x}/{}", item.message->restore, item.part);
  return fmt::format("{}/{}", LogFingerprint::of(*item.message).hash, item.part);
}

}  // namespace penstock
