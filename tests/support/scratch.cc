#include "support/scratch.h"

#include <fstream>
#include <random>
#include <thread>

#include <algorithm>
#include "base/files.h"
#include "base/text.h"
#include "base/units.h"

namespace penstock {

namespace fs = std::filesystem;

std::string unique_name() {
  std::random_device random;
  return fmt::format("t{:08x}{:08x}", random(), random());
}

Scratch::Scratch() : folder_(fs::temp_directory_path() / ("penstock-" + unique_name())) {
  fs::create_directory(folder_);
}

Scratch::~Scratch() {
  std::error_code ignored;
  fs::remove_all(folder_, ignored);
}

std::string Scratch::write(const std::string& name, const std::string& content) const {
  fs::create_directories((folder_ / name).parent_path());
  std::ofstream{folder_ / name, std::ios::binary} << content;
  return path(name);
}

std::string Scratch::read(const std::string& name) const {
  return read_file(folder_ / name, GiB).value_or("");
}

std::vector<std::string> Scratch::lines(const std::string& name) const {
  return lines_of(read(name));
}

std::vector<std::string> Scratch::files(const std::string& folder) const {
  std::vector<std::string> names;
  std::error_code ignored;
  for (std::filesystem::recursive_directory_iterator at{path(folder), ignored}; at != end(at);
       ++at) {
    if (at->path().filename().string().starts_with('.')) {
      at.disable_recursion_pending();
    } else if (at->is_regular_file()) {
      names.push_back(at->path().lexically_relative(folder_));
    }
  }
  std::ranges::sort(names);
  return names;
}

std::vector<std::string> lines_of(std::string_view text) {
  const auto parts = split(text, '\n');
  return {parts.begin(), parts.end() - 1};
}

size_t count_in(const std::string& text, const std::string& part) {
  return std::ranges::count_if(lines_of(text),
                               [&](const std::string& line) { return line.contains(part); });
}

std::string source_file(const std::string& name) { return PENSTOCK_SOURCE_DIR "/" + name; }

bool eventually(const std::function<bool()>& condition, std::chrono::seconds patience) {
  const Deadline deadline = Clock::now() + patience;
  while (!condition()) {
    if (Clock::now() > deadline) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds{10});
  }
  return true;
}

}  // namespace penstock
