#include "base/record_reader.h"
#include "cli/loading.h"
#include "cli/preview/record_printer.h"
#include "cli/preview/selector.h"
#include "cli/process_log.h"

namespace penstock::cli {
namespace {

int preview_input(const Plan& plan, Selector& selector, const PreviewOptions& options) {
  auto input = open_input(options.input);
  if (!input) return wrong_usage;
  RecordPrinter printer{plan, options.traces, options.as_json};
  const Partition partition{first_topic(plan, "preview")};
  RecordReader values{*input, max_value_size, plan.formats.value == Format::json};
  size_t shown = 0;
  for (Offset offset = 0; shown != options.count; ++offset) {
    const auto value = values.next();
    if (!value) return report(fmt::format("{}: {}", options.input, value.error()), wrong_usage);
    if (!*value) {
      if (const std::string doubt = values.warning(); !doubt.empty())
        process_log().warn("{}: {}", options.input, doubt);
      break;
    }
    const Message message{.partition = &partition,
                          .offset = offset,
                          .timestamp = wall_time().time_since_epoch().count(),
                          .value = *value};
    const auto is_chosen = selector.matches(message);
    if (is_chosen == false) continue;
    const auto is_read = is_chosen ? printer.print(Chunk::of(message)) : is_chosen;
    if (!is_read) return report(is_read.error());
    if (!*is_read) break;
    ++shown;
  }
  return done;
}

void explain_shortage(const kafka::SampleRequest& request, size_t found) {
  if (request.matches && found < request.count) {
    process_log().info("found {} among up to {} of each partition; --search sets that limit",
                       count_of(found, "record"),
                       format_count(static_cast<uint64_t>(request.searched)));
  } else if (found == 0) {
    process_log().info("there is no record to show; try another {}, or --input",
                       request.offset ? "--offset" : "--from");
  }
}

int preview_topic(const Plan& plan, Selector& selector, const PreviewOptions& options) {
  constexpr size_t usual_count = 10;
  const auto reader = kafka::TopicReader::open(plan.source);
  if (!reader) return report(reader.error());
  const auto partitions = options.choice.partitions.apply(**reader);
  if (!partitions)
    return report(partitions.error(), (*reader)->partitions() ? wrong_usage : failed_while_running);
  if (options.offset && partitions->size() > 1) {
    return report(fmt::format("--offset needs one partition; choose among {} with --partition "
                              "and --topic",
                              to_string(*partitions)),
                  wrong_usage);
  }
  const bool wants_one = options.offset && selector.takes_all();
  kafka::SampleRequest request{.count = options.count.value_or(wants_one ? 1 : usual_count),
                               .from = options.from,
                               .offset = options.offset,
                               .partitions = options.choice.partitions,
                               .searched = options.searched};
  if (!selector.takes_all()) request.matches = std::bind_front(&Selector::matches, &selector);
  const auto sample = kafka::take_sample(**reader, request);
  if (!sample) return report(sample.error());
  if (wants_one && !sample->empty() && sample->front()->messages.front().offset != *options.offset)
    process_log().warn("there is no record at offset {}; the next one follows", *options.offset);
  RecordPrinter printer{plan, options.traces, options.as_json};
  for (const auto& record : *sample) {
    const auto is_read = printer.print(record);
    if (!is_read) return report(is_read.error());
    if (!*is_read) return done;
  }
  explain_shortage(request, sample->size());
  return done;
}

}  // namespace

int preview(const PreviewOptions& options) {
  config::ReadOptions reading{.unneeded = {"sinks"}};
  if (!options.input.empty()) reading.unneeded = {"sinks", "source"};
  auto plan = load_for_running(options.file, reading);
  if (!plan) return wrong_usage;
  make_impatient(*plan);
  if (!options.input.empty()) use_written_formats(*plan);
  const auto selector = Selector::create(*plan, options.choice);
  if (!selector) return report(selector.error(), wrong_usage);
  const int status =
      (options.input.empty() ? preview_topic : preview_input)(*plan, **selector, options);
  // With --json, each line of the output is a record.
  fmt::print(options.as_json ? stderr : stdout, "{}", describe_schemas(*plan));
  return status;
}

}  // namespace penstock::cli
