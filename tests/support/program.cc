#include "support/program.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>

#include <cstdio>
#include <stdexcept>

#include "base/files.h"
#include "base/units.h"

namespace penstock {
namespace {

std::vector<char*> pointers_to(std::vector<std::string>& texts) {
  std::vector<char*> pointers;
  pointers.reserve(texts.size() + 1);
  for (std::string& text : texts) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

}  // namespace

Program::Program(std::vector<std::string> command, const Environment& variables,
                 const std::string& folder) {
  std::vector<std::string> environment;
  for (const auto& [name, value] : variables)
    environment.push_back(fmt::format("{}={}", name, value));
  for (char** inherited = environ; *inherited != nullptr; ++inherited)
    environment.emplace_back(*inherited);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, 0, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&actions, 1, files_.path("out").c_str(), O_WRONLY | O_CREAT,
                                   0600);
  posix_spawn_file_actions_addopen(&actions, 2, files_.path("log").c_str(), O_WRONLY | O_CREAT,
                                   0600);
  posix_spawn_file_actions_addclosefrom_np(&actions, 3);
  posix_spawn_file_actions_addchdir_np(&actions, (folder.empty() ? files_.path() : folder).c_str());
  const int error = posix_spawnp(&pid_, command.front().c_str(), &actions, nullptr,
                                 pointers_to(command).data(), pointers_to(environment).data());
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw std::runtime_error{"cannot start " + command.front()};
}

Program::~Program() {
  if (is_running()) {
    signal(SIGKILL);
    waitpid(pid_, nullptr, 0);
  }
  // CTest shows this only if the test fails.
  const std::string text = log();
  std::fputs(text.substr(text.size() - std::min(text.size(), 4 * KiB)).c_str(), stderr);
}

void Program::signal(int number) const {
  if (!status_) kill(pid_, number);
}

bool Program::is_running() {
  int status = 0;
  if (!status_ && waitpid(pid_, &status, WNOHANG) == pid_)
    status_ = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
  return !status_;
}

int Program::wait(std::chrono::seconds patience) {
  eventually([this] { return !is_running(); }, patience);
  // A sanitizer exits with 1, which some tests expect for their own reasons.
  if (log().contains("Sanitizer") || log().contains("runtime error:")) return -2;
  return status_.value_or(-1);
}

bool Program::logs(const std::string& text) const {
  return eventually([&] { return log().contains(text); });
}

size_t Program::peak_memory() const {
  const std::string status = read_file(fmt::format("/proc/{}/status", pid_), MiB).value();
  return std::stoul(status.substr(status.find("VmHWM:") + 6)) * KiB;
}

std::unique_ptr<Program> penstock(std::vector<std::string> arguments, const std::string& folder) {
  arguments.insert(arguments.begin(), PENSTOCK_PROGRAM);
  auto program = std::make_unique<Program>(arguments, Environment{}, folder);
  program->wait();
  return program;
}

std::string output_of(std::vector<std::string> command) {
  Program program{std::move(command)};
  if (program.wait() != 0) throw std::runtime_error{program.log()};
  return program.out();
}

std::string service(const std::string& name) {
  const char* value = getenv(("PENSTOCK_TEST_" + name).c_str());
  if (value == nullptr)
    throw std::runtime_error{"Kafka and Postgres are not running; use make test"};
  return value;
}

}  // namespace penstock
