#include <CLI/CLI.hpp>
#include <csignal>

#include "base/log.h"
#include "base/text.h"
#include "cli/commands.h"

namespace {

using namespace penstock;

constexpr const char* examples = R"(Examples:
  penstock demo                               see a whole pipeline run, with nothing to set up
  penstock validate orders.yaml               check a pipeline and its scripts, offline
  penstock demo orders.yaml --input o.jsonl   try it on your own records, without Kafka
  penstock run orders.yaml                    run it until SIGTERM or SIGINT
  penstock run orders.yaml --until-end        or until it has caught up

The smallest pipeline:
  source:
    brokers: localhost:9092
    topics: [orders.placed]
    group: order-reporting
  sinks:
    out: {type: stdout}

Exit status: 0 done, 1 failed while running, 2 wrong usage or configuration.)";

int dispatch(int argc, char** argv) {
  CLI::App app{
      "Takes records from Kafka, shapes them with Lua, and delivers them to Postgres, HTTP "
      "services and files.",
      "penstock"};
  app.set_version_flag("--version", cli::version_text,
                       "Print the versions of Penstock and its libraries");
  app.require_subcommand(1);

  std::string file;
  bool until_end = false;
  auto* run = app.add_subcommand("run", "Run a pipeline");
  run->add_option("FILE", file, "The pipeline file")->required();
  run->add_flag("--until-end", until_end,
                "Stop once the group has committed the ends seen at the start");
  run->footer(
      "SIGTERM or SIGINT finishes what is begun, commits and exits. A second signal exits at "
      "once.\n\n"
      "Example:\n  penstock run orders.yaml --until-end");

  std::vector<std::string> files;
  bool as_json = false;
  auto* validate =
      app.add_subcommand("validate", "Check pipeline files and their scripts, offline");
  validate->add_option("FILE", files, "The pipeline files")->required();
  validate->add_flag("--json", as_json, "Report as JSON");
  validate->footer("Example:\n  penstock validate pipelines/*.yaml");

  cli::DemoOptions demo_options;
  auto* demo =
      app.add_subcommand("demo", "Run a pipeline on an embedded broker, with nothing to set up");
  auto* demo_file = demo->add_option(
      "FILE", demo_options.file,
      "Your pipeline, in place of the built-in one. Its sinks are really written to");
  auto* input = demo->add_option("--input", demo_options.input,
                                 "Its records, as JSON Lines; - for standard input");
  demo_file->needs(input);
  input->needs(demo_file);
  demo->add_option("--dir", demo_options.folder,
                   "Where to leave the files; numbered if it is taken")
      ->capture_default_str();
  demo->add_flag("--json", demo_options.as_json, "Report as JSON");
  demo->footer("Examples:\n  penstock demo\n  penstock demo orders.yaml --input orders.jsonl");

  app.add_subcommand("reference", "Print every key of a pipeline file, as Markdown");
  app.footer(examples);

  const std::vector<std::string> commands{"run", "validate", "demo", "reference"};
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    if (argc == 1) {
      fmt::print(stderr, "{}", app.help());
    } else if (argv[1][0] != '-' && app.get_subcommands().empty()) {
      const std::string close = suggestion(argv[1], commands);
      fmt::print(stderr, "unknown command \"{}\"{}\n", printable(argv[1], 200),
                 close.empty() ? "; the commands are " + join(commands, ", ") : close);
    } else if (app.exit(error) == 0) {
      return cli::done;
    }
    return cli::wrong_usage;
  }
  if (*run) return cli::run(file, until_end);
  if (*validate) return cli::validate(files, as_json);
  if (*demo) return cli::demo(demo_options);
  return cli::print_reference();
}

}  // namespace

int main(int argc, char** argv) {
  // A closed pipe and a file at its size limit are failures of one write, not of the program.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  try {
    return dispatch(argc, argv);
  } catch (const std::exception& error) {
    log::write(log::Level::error, error.what());
    return cli::failed_while_running;
  }
}
