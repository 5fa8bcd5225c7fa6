#include "delivery/rerouting.h"

#include <algorithm>

#include "base/digest.h"
#include "base/text.h"

namespace penstock {
namespace {

std::string short_hash(std::string_view text) {
  return text.empty() ? "" : hex(digest("sha256", text).substr(0, 6));
}

Routing hashed(const Routing& routing) {
  return {.when = short_hash(routing.when), .tombstones = routing.tombstones};
}

Rerouting compare(std::string_view fingerprint, const DeliveryPolicy& policy,
                  std::string_view sink) {
  const bool are_steps_same =
      fingerprint.substr(0, fingerprint.find(' ')) == short_hash(policy.steps);
  bool takes_more = false;
  bool another_takes_less = false;
  for (const std::string_view entry : split(fingerprint, ' ')) {
    const auto fields = split(entry, ':');
    if (fields.size() != 3) continue;
    const Routing before{.when = std::string{fields[1]}, .tombstones = std::string{fields[2]}};
    const auto now = std::ranges::find(
        policy.sinks, fields[0], [](const SinkPolicy& each) { return short_hash(each.name); });
    if (now == policy.sinks.end()) {
      another_takes_less = true;
    } else if (now->name == sink) {
      takes_more = may_take_more(before, hashed(now->routing), are_steps_same);
    } else {
      another_takes_less |= may_take_more(hashed(now->routing), before, are_steps_same);
    }
  }
  return {takes_more, takes_more && another_takes_less};
}

}  // namespace

bool may_take_more(const Routing& before, const Routing& now, bool are_steps_same) {
  return before.tombstones != now.tombstones ||
         (!before.when.empty() && (before.when != now.when || !are_steps_same));
}

// `STEPS NAME:WHEN:TOMBSTONES NAME:WHEN:TOMBSTONES`
std::string routing_fingerprint(const DeliveryPolicy& policy) {
  if (policy.sinks.size() < 2) return "";
  std::string text = short_hash(policy.steps);
  for (const SinkPolicy& sink : policy.sinks) {
    const Routing routing = hashed(sink.routing);
    text += fmt::format(" {}:{}:{}", short_hash(sink.name), routing.when, routing.tombstones);
  }
  return text;
}

std::string with_fingerprint(std::string_view fingerprints, std::string_view added) {
  if (fingerprints.empty()) return std::string{added};
  if (std::ranges::count(split(fingerprints, ';'), added) > 0) return std::string{fingerprints};
  return fmt::format("{};{}", fingerprints, added);
}

Rerouting rerouting_since(std::string_view fingerprints, const DeliveryPolicy& policy,
                          std::string_view sink) {
  Rerouting all;
  for (const std::string_view fingerprint : split(fingerprints, ';')) {
    const Rerouting one = compare(fingerprint, policy, sink);
    all = {all.takes_more || one.takes_more, all.takes_over || one.takes_over};
  }
  return all;
}

}  // namespace penstock
