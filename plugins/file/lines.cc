#include <poll.h>
#include <unistd.h>

#include <cerrno>

#include "base/units.h"
#include "file/writers.h"

namespace penstock::file {
namespace {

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

}  // namespace

bool write_lines(int descriptor, Batch batch, std::string& buffer,
                 const std::function<void(size_t)>& on_block) {
  constexpr size_t block_size = 256 * KiB;
  buffer.clear();
  for (const Item* item : batch) {
    buffer.append(item->cells.front().text()) += '\n';
    if (buffer.size() < block_size && item != batch.back()) continue;
    if (!write_all(descriptor, buffer)) return false;
    on_block(buffer.size());
    buffer.clear();
  }
  return true;
}

}  // namespace penstock::file
