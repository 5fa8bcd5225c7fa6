// The commands for writing a pipeline and trying it out.
#include "cli/command_line/command.h"
#include "cli/commands.h"
#include "cli/init/questions.h"

namespace penstock::cli {
namespace {

void add_init(CLI::App& app, int& status) {
  Command<InitOptions> command{
      app, "init", "Write a pipeline file, test cases and a table definition from a live topic",
      status, init};
  command.option("FILE", command->file,
                 "The pipeline file to write. By default it is named after the topic");
  command.option("--brokers", command->brokers,
                 "The Kafka brokers, as host:port. Default: localhost:9092");
  command.option("--topic", command->topic, "The topic to read");
  command.option("--group", command->group, "The consumer group. Default: TOPIC-penstock");
  command
      .option("--sink", command->sink, "The type of the sink. Default: " + sinks_for_init().front())
      ->check(CLI::IsMember(sinks_for_init()));
  command.option(
      "--url", command->url,
      "The URL of the database, HTTP service or catalog. If it contains a secret, the pipeline "
      "file gets an environment variable instead");
  command.option("--table", command->table,
                 "The Postgres or Iceberg table. By default it is named after the topic");
  command
      .option("--key", command->key,
              "Upsert rows by these fields, instead of inserting a row for each record")
      ->delimiter(',');
  command.option("--dir", command->dir, "The folder of a file sink, or s3://BUCKET/FOLDER");
  command.option("--format", command->format, "The format of a file sink. Default: jsonl")
      ->check(CLI::IsMember({"jsonl", "parquet"}));
  command.option("--registry", command->registry,
                 "The schema registry's URL, for Avro and Protobuf");
  command.option("--schema", command->schema,
                 "Without a registry: the values' .avsc file, .proto file or descriptor set");
  command.option("--message", command->message,
                 "The values' Protobuf message, if --schema has several");
  command.flag("--tls", command->tls, "Connect to the brokers with TLS");
  command.option("--ca-file", command->ca_file,
                 "Connect with TLS, and trust the CA certificate in this file");
  command.option("--sasl-username", command->sasl_username,
                 "The SASL user name. The password is read from KAFKA_PASSWORD");
  command
      .option("--sasl-mechanism", command->sasl_mechanism,
              "The SASL mechanism. Default: SCRAM-SHA-512")
      ->check(CLI::IsMember({"PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"}));
  command.takes_json();
  command.app().footer(
      "On a terminal, it asks for the settings that you did not give. It never overwrites a "
      "file.\n\n"
      "Example:\n"
      "  penstock init orders.yaml --topic orders.placed --url postgresql://app@localhost/shop");
}

void add_validate(CLI::App& app, int& status) {
  Simple command{app, "validate", "Check pipeline files and their scripts, offline", status,
                 [](const Arguments& given) { return validate(given.paths, given.as_json); }};
  command.takes_paths();
  command.takes_json();
  command.app().footer("Example:\n  penstock validate pipelines/");
}

void add_check(CLI::App& app, int& status) {
  Simple command{app, "check", "Connect to the brokers and sinks, and check them; changes nothing",
                 status, [](const Arguments& given) { return check(given.paths, given.as_json); }};
  command.takes_paths();
  command.takes_json();
  command.app().footer(
      "It exits with 1 if a check fails. With only warnings, it exits with 0.\n\n"
      "Example:\n"
      "  penstock check orders.yaml");
}

void add_test(CLI::App& app, int& status) {
  Command<TestOptions> command{app, "test", "Run the test cases of pipeline files, offline", status,
                               test};
  command
      .option(
          "PATH", command->paths,
          "Pipeline files, or folders of them. The test cases of NAME.yaml are in NAME.test.yaml")
      ->required();
  command.flag(
      "--update", command->updates,
      "Rewrite the expectations of the cases that fail or have none, and show the changes");
  command.takes_json();
  command.app().footer(R"(Example of a test case file:
  tests:
    - name: a paid order becomes a row
      input: {key: o-1, value: {order_id: o-1, status: paid}}
      expect: {sinks: {db: [{order_id: o-1, status: paid}]}}
    - name: a test order is dropped
      input: {value: {order_id: o-2, status: test}}
      expect: {dropped: true})");
}

// Returns the flags that only a topic's records can meet.
template <class Options>
std::vector<CLI::Option*> add_record_choice(Command<Options>& command) {
  RecordChoice& choice = command->choice;
  command.option("--where", choice.where,
                 "Only records for which this Lua condition holds, before any step has run");
  return {command.option("--topic", choice.partitions.topics, "Only these topics")->delimiter(','),
          command.option("--partition", choice.partitions.numbers, "Only these partitions")
              ->delimiter(','),
          command.option("--key", choice.key, "Only records with this key")};
}

void add_preview(CLI::App& app, int& status) {
  static const std::vector<std::string> starts{"latest", "earliest", "committed"};
  Command<PreviewOptions> command{
      app, "preview", "Show what each sink would get; writes and commits nothing", status, preview};
  command.takes_file();
  auto* lines = command.option("--input", command->input,
                               "Read the records from this JSON or JSON Lines file instead of the "
                               "topic. Use - for standard input");
  command
      .option("-n,--count", command->count,
              "The number of records to show. Default: 10 from a topic, or all from --input")
      ->check(CLI::Range(1, 1'000'000));
  auto* start =
      command.app()
          .add_option_function<std::string>(
              "--from",
              [&from = command->from](const std::string& word) {
                from = static_cast<kafka::SampleFrom>(std::ranges::find(starts, word) -
                                                      starts.begin());
              },
              "Which records to show: the newest (latest, the default), the oldest (earliest), or "
              "those that the group would read next (committed)")
          ->check(CLI::IsMember(starts))
          ->excludes(lines);
  command
      .option("--offset", command->offset,
              "The record at this offset, or with -n those from there on")
      ->check(CLI::Range(Offset{0}, Offset{1} << 62).description(""))
      ->excludes(lines)
      ->excludes(start);
  for (CLI::Option* flag : add_record_choice(command)) flag->excludes(lines);
  command
      .option("--search", command->searched,
              "How many records of each partition --key and --where look at. Default: 100000")
      ->check(CLI::Range(Offset{1}, Offset{1} << 62).description(""));
  command.flag("--trace", command->traces,
               "Also show the input, what each step has changed, and why a column has no value");
  command.takes_json("Print one line of JSON for each record");
  command.app().footer(
      "Preview sends real requests to look-up services and the schema registry.\n\n"
      "Examples:\n"
      "  penstock preview orders.yaml\n"
      "  penstock preview orders.yaml --trace --key o-17\n"
      "  penstock preview orders.yaml --input orders.jsonl");
}

void add_tap(CLI::App& app, int& status) {
  Command<TapOptions> command{
      app, "tap", "Follow live records through the steps; writes and commits nothing", status, tap};
  command.takes_file();
  add_record_choice(command);
  command
      .option("--rate", command->rate,
              "The most records to show in a second; others are skipped. Default: 2")
      ->check(CLI::Range(1, 100'000));
  command.option("-n,--count", command->count, "Exit after this number of records")
      ->check(CLI::Range(1, 1'000'000'000).description(""));
  command.flag("--brief", command->is_brief,
               "Show only what each sink would get, without the trace");
  command.flag("--send-look-ups", command->sends_look_ups,
               "Allow look-ups that are not a GET, which might change something");
  command.takes_json("Print one line of JSON for each record");
  command.app().footer(
      "It reads the topic itself, outside the group, and runs the file as it is on this "
      "machine.\n\n"
      "Example:\n"
      "  penstock tap orders.yaml --where 'value.total == nil'");
}

void add_demo(CLI::App& app, int& status) {
  Command<DemoOptions> command{
      app,    "demo", "Run a pipeline on an embedded broker, with nothing to set up",
      status, demo,   Stops::cleanly};
  auto* file = command.option(
      "FILE", command->file,
      "Run this pipeline file instead of the built-in one. The demo writes to its real sinks");
  auto* input = command.option(
      "--input", command->input,
      "A JSON or JSON Lines file with the records for FILE. Use - for standard input");
  file->needs(input);
  input->needs(file);
  command
      .option("--dir", command->folder,
              "The folder for the demo's files. If the name is taken, a number is added")
      ->capture_default_str();
  command.takes_json();
  command.app().footer(
      "Examples:\n"
      "  penstock demo\n"
      "  penstock demo orders.yaml --input orders.jsonl");
}

}  // namespace

void add_writing_commands(CLI::App& app, int& status) {
  for (const auto add :
       {add_demo, add_init, add_validate, add_test, add_preview, add_tap, add_check})
    add(app, status);
}

}  // namespace penstock::cli
