#pragma once

#include <sys/types.h>

#include <csignal>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "support/scratch.h"

namespace penstock {

using Environment = std::map<std::string, std::string>;

// A child process, killed with the object.
class Program {
 public:
  explicit Program(std::vector<std::string> command, const Environment& variables = {},
                   const std::string& folder = "");
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;
  ~Program();

  void signal(int number) const;
  // The exit status, 128 plus the signal that ended it, or -1 if it is still running by then.
  int wait(std::chrono::seconds patience = std::chrono::seconds{120});
  int stop() {
    signal(SIGTERM);
    return wait();
  }
  [[nodiscard]] bool is_running();

  [[nodiscard]] std::string out() const { return files_.read("out"); }
  [[nodiscard]] std::string log() const { return files_.read("log"); }
  // Waits for the text to appear in the log.
  [[nodiscard]] bool logs(const std::string& text) const;
  [[nodiscard]] size_t peak_memory() const;

 private:
  Scratch files_;
  pid_t pid_ = 0;
  std::optional<int> status_;
};

// The program under test, once it has ended.
std::unique_ptr<Program> penstock(std::vector<std::string> arguments,
                                  const std::string& folder = "");

// Throws unless it ends well.
std::string output_of(std::vector<std::string> command);

// The variable that the test services set. Throws if they are not running.
std::string service(const std::string& name);

}  // namespace penstock
