#include "base/files.h"

#include <fcntl.h>

#include <array>
#include <cerrno>
#include <climits>
#include <system_error>

#include <pwd.h>
#include "base/units.h"

namespace penstock {

std::string system_error_text() { return std::generic_category().message(errno); }

Result<std::string> read_file(const std::filesystem::path& path, size_t limit) {
  const Descriptor file{open(path.c_str(), O_RDONLY | O_CLOEXEC)};
  std::string content;
  std::array<char, 16 * KiB> block{};
  while (file) {
    const ssize_t count = read(file.get(), block.data(), block.size());
    if (count == 0) return content;
    if (count < 0) break;
    content.append(block.data(), static_cast<size_t>(count));
    if (content.size() > limit) {
      return fail("{} is larger than the limit of {}", path.string(), format_size(limit));
    }
  }
  return fail("cannot read {}: {}", path.string(), system_error_text());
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
  // NOLINTNEXTLINE(concurrency-mt-unsafe): nothing sets a variable.
  if (const char* caller = std::getenv("SUDO_USER")) name = caller;
  return name + '@' + host_name();
}

std::string environment(const char* name) {
  // NOLINTNEXTLINE(concurrency-mt-unsafe): the environment does not change once threads run.
  const char* value = getenv(name);
  return value != nullptr ? value : "";
}

}  // namespace penstock
