#pragma once

#include <filesystem>
#include <string_view>
#include <vector>

namespace penstock {

// The folders whose limits hold for this process: its own cgroup's and all those above it, in
// version 2 of cgroups and for `controller` in version 1. `root` holds `proc` and `sys`.
[[nodiscard]] std::vector<std::filesystem::path> cgroup_folders(std::string_view controller,
                                                                const std::filesystem::path& root);

}  // namespace penstock
