#include "base/cgroups.h"

#include <algorithm>
#include <fstream>

#include "base/text.h"

namespace penstock {

namespace fs = std::filesystem;

std::vector<fs::path> cgroup_folders(std::string_view controller, const fs::path& root) {
  std::vector<fs::path> folders;
  std::ifstream groups{root / "proc/self/cgroup"};
  for (std::string line; std::getline(groups, line);) {
    const auto fields = split(line, ':');
    if (fields.size() < 3) continue;
    if (!fields[1].empty() && std::ranges::count(split(fields[1], ','), controller) == 0) continue;
    folders.push_back(root / "sys/fs/cgroup" / (fields[1].empty() ? "" : controller));
    for (const fs::path& name : fs::path{fields[2]}.relative_path())
      folders.push_back(folders.back() / name);
  }
  return folders;
}

}  // namespace penstock
