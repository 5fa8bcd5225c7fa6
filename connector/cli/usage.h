#pragma once

#include <string>
#include <vector>

namespace penstock::cli {

// A command as its help describes it.
struct Usage {
  struct Argument {
    // `-n` and `--limit`, or `FILE`.
    std::vector<std::string> names;
    std::string help;
    bool takes_value = false;

    [[nodiscard]] bool is_flag() const { return names.front().starts_with('-'); }
  };

  // All its words: `penstock dlq list`.
  std::string name;
  std::string summary;
  std::string footer;
  std::vector<Argument> arguments;
  std::vector<Usage> commands;
};

[[nodiscard]] std::string man_page(const Usage& program);

// For bash, zsh or fish.
[[nodiscard]] std::string completions(const Usage& program, const std::string& shell);

}  // namespace penstock::cli
