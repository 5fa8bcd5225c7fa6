#include "cli/requirements.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/resources.h"

namespace penstock::cli {
namespace {

// On a cluster of three brokers. A client has a thread and three descriptors for each further one.
constexpr size_t threads_per_kafka_client = 8;
constexpr size_t descriptors_per_kafka_client = 20;
// libcurl's socket and the pair that wakes it. Other sinks need no more.
constexpr size_t descriptors_per_connection = 3;
// The standard streams, and what is open for a moment: scripts, time zones, name servers.
constexpr size_t spare_descriptors = 32;
constexpr size_t admin_port_descriptors = 66;

// Lanes and callers.
size_t connections(const Plan& plan) {
  size_t count = 0;
  for (const SinkPolicy& sink : plan.delivery.sinks) count += sink.concurrency;
  for (const ServicePlan& service : plan.services) count += service.policy.concurrency;
  return count;
}

size_t producers(const Plan& plan) {
  size_t count = plan.delivery.dead_letters_enabled ? 1 : 0;
  for (size_t sink = 0; sink < plan.sinks.size(); ++sink) {
    if (plan.sinks[sink].sink->resources().has_kafka_client_per_lane)
      count += plan.delivery.sinks[sink].concurrency;
  }
  return count;
}

size_t consumers(const Plan& plan) {
  return 1U + (plan.admin ? 1U : 0U) + (plan.lag_snapshots ? 1U : 0U);
}

size_t own_descriptors(const Plan& plan) {
  return descriptors_per_connection * connections(plan) +
         descriptors_per_kafka_client * (consumers(plan) + producers(plan));
}

size_t engine_threads(const Plan& plan) {
  return plan.workers + connections(plan) + (threads_per_kafka_client + 1) * producers(plan);
}

}  // namespace

Result<> check_requirements(const Plan& plan) {
  if (plan.writes_to_stdout() && (fcntl(STDOUT_FILENO, F_GETFL) & O_ACCMODE) == O_RDONLY)
    return fail("cannot write to standard output: it is closed. Give it a file or a pipe");
  return check_descriptor_limit(spare_descriptors + (plan.admin ? admin_port_descriptors : 0) +
                                own_descriptors(plan));
}

Result<> check_reload_requirements(const Plan& plan) {
  if (auto met = check_requirements(plan); !met) return met;
  return check_free_threads(engine_threads(plan));
}

Result<> check_shared_requirements(std::span<const Plan* const> all,
                                   std::span<const Plan* const> starting) {
  // Its consumer, and the two that watch its lag.
  constexpr size_t threads_per_member = 3;
  size_t descriptors = spare_descriptors + admin_port_descriptors;
  for (const Plan* plan : all) descriptors += own_descriptors(*plan);
  if (auto met = check_descriptor_limit(descriptors); !met) return met;
  size_t threads = 0;
  for (const Plan* plan : starting)
    threads +=
        threads_per_member + threads_per_kafka_client * consumers(*plan) + engine_threads(*plan);
  return check_free_threads(threads);
}

}  // namespace penstock::cli
