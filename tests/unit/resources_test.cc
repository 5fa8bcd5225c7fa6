#include "base/resources.h"

#include "support/scratch.h"
#include "support/test.h"

namespace penstock {

TEST_CASE("a shortage of threads names the lowest pids.max that holds", "[base]") {
  const bool is_version_2 = GENERATE(true, false);
  const Scratch root;
  const std::string groups = is_version_2 ? "sys/fs/cgroup/" : "sys/fs/cgroup/pids/";
  root.write("proc/self/cgroup", is_version_2 ? "0::/a/b/c\n" : "8:pids:/a/b/c\n1:cpu:/\n");
  root.write(groups + "a/b/c/pids.max", "max\n");
  CHECK_FALSE(thread_shortage(root.path()).contains("pids.max"));
  root.write(groups + "a/b/pids.max", "64\n");
  root.write(groups + "a/pids.max", "20\n");
  CHECK_CONTAINS(thread_shortage(root.path()), "pids.max (TasksMax) is 20.");
}

}  // namespace penstock
