#include "base/files.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>

#include <array>
#include <cerrno>
#include <system_error>

#include "base/units.h"

namespace penstock {

std::string system_error_text() {
  const int error = errno;
  return std::generic_category().message(error) +
         (error == EMFILE ? " for RLIMIT_NOFILE (ulimit -n)" : "");
}

bool write_all(int descriptor, std::string_view data) {
  while (!data.empty()) {
    const ssize_t count = write(descriptor, data.data(), data.size());
    if (count >= 0) {
      data.remove_prefix(static_cast<size_t>(count));
    } else if (errno == EAGAIN) {
      pollfd writable{.fd = descriptor, .events = POLLOUT};
      poll(&writable, 1, -1);
    } else if (errno != EINTR) {
      return false;
    }
  }
  return true;
}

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

Result<> replace_file(const std::filesystem::path& path, std::string_view content) {
  std::error_code ignored;
  const std::string target = canonical(path, ignored);
  std::string temporary = target + ".XXXXXX";
  const Descriptor file{mkostemp(temporary.data(), O_CLOEXEC)};
  if (file && write_all(file.get(), content) &&
      fchmod(file.get(), static_cast<mode_t>(status(path, ignored).permissions())) == 0 &&
      fsync(file.get()) == 0 && rename(temporary.c_str(), target.c_str()) == 0)
    return {};
  auto failure = fail("cannot write {}: {}", path.string(), system_error_text());
  if (file) unlink(temporary.c_str());
  return failure;
}

}  // namespace penstock
