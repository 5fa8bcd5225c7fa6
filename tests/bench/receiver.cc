// An HTTP receiver that takes little of the processor from what is measured. It keeps the sizes of
// two empty files equal to the lines and the bytes that it has answered for.
//
// Usage: bench_receiver PORT DELAY_MS LINES_FILE BYTES_FILE

#include <fcntl.h>
#include <sys/socket.h>

#include <filesystem>
#include <mutex>
#include <thread>
#include <vector>

#include "base/network.h"
#include "base/units.h"

namespace {

using namespace penstock;

struct Counts {
  void add(size_t more_lines, size_t more_bytes) {
    const std::scoped_lock lock{mutex};
    std::filesystem::resize_file(bytes_file, bytes += more_bytes);
    std::filesystem::resize_file(lines_file, lines += more_lines);
  }

  std::filesystem::path lines_file;
  std::filesystem::path bytes_file;
  std::mutex mutex;
  size_t lines = 0;
  size_t bytes = 0;
};

size_t count_lines(std::string_view text) {
  size_t count = 0;
  for (size_t at = text.find('\n'); at != std::string_view::npos; at = text.find('\n', at + 1))
    ++count;
  return count;
}

void serve(const Descriptor& socket, Duration delay, Counts& counts) {
  constexpr std::string_view reply = "HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n";
  constexpr std::string_view length_header = "Content-Length: ";
  std::vector<char> buffer(128 * KiB);
  const auto receive = [&] {
    return std::string_view{buffer.data(),
                            static_cast<size_t>(std::max<ssize_t>(
                                recv(socket.get(), buffer.data(), buffer.size(), 0), 0))};
  };
  // On the loopback a request's head arrives in one piece.
  for (std::string_view data = receive(); !data.empty(); data = receive()) {
    const size_t length =
        std::stoul(std::string{data.substr(data.find(length_header) + length_header.size(), 20)});
    data.remove_prefix(data.find("\r\n\r\n") + 4);
    size_t lines = count_lines(data);
    for (size_t got = data.size(); got < length; got += data.size()) {
      data = receive();
      if (data.empty()) return;
      lines += count_lines(data);
    }
    std::this_thread::sleep_for(delay);
    counts.add(std::max<size_t>(lines, 1), length);
    send(socket.get(), &reply.front(), reply.size(), MSG_NOSIGNAL);
  }
}

}  // namespace

// NOLINTNEXTLINE(bugprone-exception-escape): a benchmark that fails should crash.
int main(int argc, char** argv) {
  if (argc != 5) return 2;
  const Descriptor listener = network::listen_on("127.0.0.1:" + std::string{argv[1]}).value();
  fcntl(listener.get(), F_SETFL, 0);
  listen(listener.get(), 1024);
  const Duration delay{std::stol(argv[2])};
  Counts counts{argv[3], argv[4]};
  while (Descriptor socket{accept(listener.get(), nullptr, nullptr)})
    std::thread{serve, std::move(socket), delay, std::ref(counts)}.detach();
  return 1;
}
