#pragma once

#include <fmt/format.h>

#include <CLI/CLI.hpp>

// What the files that declare the commands share.
namespace penstock::cli {

// What SIGTERM and SIGINT do. A command that stops cleanly watches for them itself.
enum class Stops : uint8_t { at_once, cleanly };

// Returns the exit status, unless it ends the process itself.
int carry_out(const std::function<int()>& command, Stops stops);

// One command and its arguments, which it keeps until it has run.
template <class Options>
class Command {
 public:
  Command(CLI::App& parent, const char* name, const char* summary, int& status,
          std::function<int(const Options&)> action, Stops stops = Stops::at_once)
      : app_(parent.add_subcommand(name, summary)) {
    app_->callback([&status, action = std::move(action), stops, options = options_] {
      status = carry_out([&] { return action(*options); }, stops);
    });
  }

  Options* operator->() { return options_.get(); }
  CLI::App& app() { return *app_; }

  template <class Value>
  CLI::Option* option(const char* name, Value& value, const std::string& help) {
    CLI::Option* added = app_->add_option(name, value, help);
    // Each use of a flag takes one value, so that it cannot swallow FILE.
    return name[0] == '-' ? added->allow_extra_args(false) : added;
  }

  // `read` returns an empty optional for invalid text. The error message then shows `form`.
  template <class Value, class Read>
  void read_option(const char* name, Value& value, Read read, const char* form, const char* help) {
    app_->add_option_function<std::string>(
        name,
        [name, &value, read, form](const std::string& text) {
          value = read(text);
          if (!value) throw CLI::ValidationError{name, fmt::format("it takes {}", form)};
        },
        help);
  }

  void flag(const char* name, bool& value, const char* help) { app_->add_flag(name, value, help); }
  void takes_file() { option("FILE", options_->file, "The pipeline file")->required(); }
  void takes_paths() {
    option("PATH", options_->paths, "Pipeline files, or folders of them")->required();
  }
  void takes_json(const char* help = "Print the report as JSON") {
    flag("--json", options_->as_json, help);
  }

 private:
  CLI::App* app_;
  std::shared_ptr<Options> options_ = std::make_shared<Options>();
};

// Shared by the commands that have only a few arguments.
struct Arguments {
  std::string file;
  std::vector<std::string> paths;
  bool as_json = false;
  bool of_tests = false;
  bool wants_ready = false;
  std::string word;
};
using Simple = Command<Arguments>;

// Each adds some commands. The one that runs sets `status`.
void add_writing_commands(CLI::App& app, int& status);
void add_running_commands(CLI::App& app, int& status);
void add_repair_commands(CLI::App& app, int& status);

}  // namespace penstock::cli
