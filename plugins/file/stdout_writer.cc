#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <mutex>

#include "base/files.h"
#include "base/text.h"
#include "file/writers.h"

namespace penstock::file {
namespace {

class StdoutWriter final : public Writer {
 public:
  // Blocks past the deadline if nothing reads the output: half a line cannot be taken back, so
  // there is nothing better to do than wait. `limits.shutdown` still ends the program.
  WriteResult write(Batch batch, Deadline /*deadline*/) override {
    static std::mutex shared_by_all_sinks;
    const std::scoped_lock lock{shared_by_all_sinks};
    // Only a file can be synced; a pipe refuses.
    if (is_terminal_ ? show(batch)
                     : write_lines(STDOUT_FILENO, batch, {}, buffer_, [](size_t) {}) &&
                           (fdatasync(STDOUT_FILENO) == 0 || errno == EINVAL)) {
      return Written{};
    }
    return std::unexpected(Failure{Verdict::fatal, "stdout_error",
                                   "cannot write to standard output: " + system_error_text()});
  }

 private:
  // Escapes a record's control characters, which a terminal would obey.
  bool show(Batch batch) {
    return std::ranges::all_of(batch, [this](const Item* item) {
      buffer_.clear();
      LineFormat{}.append(*item, buffer_);
      buffer_.pop_back();
      return write_all(STDOUT_FILENO, printable(buffer_, 4 * buffer_.size() + 4) + '\n');
    });
  }

  const bool is_terminal_ = isatty(STDOUT_FILENO) == 1;
  std::string buffer_;
};

}  // namespace

std::unique_ptr<Writer> make_stdout_writer() { return std::make_unique<StdoutWriter>(); }

}  // namespace penstock::file
