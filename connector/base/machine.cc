#include "base/machine.h"

#include <pwd.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <fstream>

#include "base/cgroups.h"

namespace penstock {
namespace {

namespace fs = std::filesystem;

// No limit is "max" in version 2 of cgroups, and -1 in version 1.
int64_t limit_of(const fs::path& group) {
  int64_t quota = 0;
  int64_t period = 0;
  std::ifstream{group / "cpu.max"} >> quota >> period;
  std::ifstream{group / "cpu.cfs_quota_us"} >> quota;
  std::ifstream{group / "cpu.cfs_period_us"} >> period;
  return quota > 0 && period > 0 ? (quota + period - 1) / period : INT64_MAX;
}

}  // namespace

size_t usable_cores(const fs::path& root) {
  cpu_set_t allowed;
  int64_t cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
  for (const fs::path& group : cgroup_folders("cpu", root))
    cores = std::min(cores, limit_of(group));
  return static_cast<size_t>(cores);
}

std::string system_ca_file() {
  if (std::string chosen = environment("SSL_CERT_FILE"); !chosen.empty()) return chosen;
  for (const char* bundle :
       {"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt",
        "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"}) {
    if (access(bundle, R_OK) == 0) return bundle;
  }
  return "";
}

std::string host_name() {
  std::array<char, HOST_NAME_MAX + 1> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

std::string user_at_host() {
  passwd entry{};
  passwd* found = nullptr;
  std::array<char, 4096> storage{};
  getpwuid_r(getuid(), &entry, storage.data(), storage.size(), &found);
  std::string name = found != nullptr ? found->pw_name : std::to_string(getuid());
  if (std::string caller = environment("SUDO_USER"); !caller.empty()) name = std::move(caller);
  return name + '@' + host_name();
}

std::string environment(const char* name) {
  // NOLINTNEXTLINE(concurrency-mt-unsafe): the environment does not change once threads run.
  const char* value = getenv(name);
  return value != nullptr ? value : "";
}

}  // namespace penstock
