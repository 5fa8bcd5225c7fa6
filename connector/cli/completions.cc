#include <fmt/format.h>

#include <algorithm>
#include <array>
#include "base/text.h"
#include "cli/usage.h"

namespace penstock::cli {
namespace {

// Each script finds the command by its first words, offers that one's words, and else files.
struct Shell {
  const char* name;
  // With {0} for the command and {1} for its words.
  const char* choice;
  const char* script;
};

constexpr auto shells =
    std::to_array<Shell>({{"bash", "    \"{0} \"*) offered=\"{1}\" ;;\n", R"sh(_penstock() {{
  local offered
  case "penstock ${{COMP_WORDS[*]:1:COMP_CWORD-1}} " in
{}  esac
  mapfile -t COMPREPLY < <(compgen -W "$offered" -- "${{COMP_WORDS[COMP_CWORD]}}")
  [[ $offered != -* || ${{COMP_WORDS[COMP_CWORD]}} == -* ]] || COMPREPLY=()
}}
complete -o default -F _penstock penstock
)sh"},
                          {"zsh", "  \"{0} \"*) offered=({1}) ;;\n", R"sh(#compdef penstock
local -a offered
case "penstock ${{words[2,CURRENT-1]}} " in
{}esac
if [[ $offered[1] != -* || $PREFIX == -* ]]; then compadd -a offered; else _files; fi
)sh"},
                          {"fish", "        case '{0} *'\n            string split -- ' ' '{1}'\n",
                           R"sh(function __penstock_words
    set -l words (commandline -opc)
    switch "penstock $words[2..] "
{}    end
end
complete -c penstock -a '(__penstock_words)'
)sh"}});

// The longer commands come first.
std::string choices(const Usage& command, const char* choice) {
  std::string text;
  std::vector<std::string> words;
  for (const Usage& below : command.commands) {
    text += choices(below, choice);
    words.push_back(below.name.substr(command.name.size() + 1));
  }
  words.emplace_back("--help");
  for (const Usage::Argument& each : command.arguments) {
    if (each.is_flag()) words.push_back(each.names.back());
  }
  return text + fmt::format(fmt::runtime(choice), command.name, join(words, " "));
}

}  // namespace

std::string completions(const Usage& program, const std::string& shell) {
  const Shell& chosen = *std::ranges::find(shells, shell, &Shell::name);
  return fmt::format(fmt::runtime(chosen.script), choices(program, chosen.choice));
}

}  // namespace penstock::cli
