#include "pipeline/plan.h"

#include <algorithm>

#include "base/files.h"
#include "base/machine.h"
#include "base/network.h"
#include "pipeline/fingerprints.h"
#include "pipeline/includes.h"
#include "pipeline/pipeline_files.h"
#include "pipeline/processor.h"
#include "pipeline/registry.h"
#include "pipeline/schema.h"

namespace penstock {
namespace {

using config::Problems;
using config::Value;

// Takes what `own` lacks from the pipeline's section.
RetrySettings inherit_retry(RetrySettings own, const RetrySettings& inherited) {
  const auto inherit = [&](auto field) {
    if (!(own.*field)) own.*field = inherited.*field;
  };
  inherit(&RetrySettings::attempts);
  inherit(&RetrySettings::backoff);
  inherit(&RetrySettings::max_backoff);
  inherit(&RetrySettings::outage);
  inherit(&RetrySettings::after_outage);
  return own;
}

RetryPolicy read_retry(const RetrySettings& own, const RetrySettings& inherited,
                       Problems& problems) {
  const RetrySettings all = inherit_retry(own, inherited);
  RetryPolicy retry{
      .attempts = *all.attempts,
      .backoff = *all.backoff,
      .max_backoff = *all.max_backoff,
      .outage = std::min((*all.outage).value_or(forever), forever),
      .dead_letter_after_outage = *all.after_outage == RetrySettings::AfterOutage::dead_letter};
  if (!all.max_backoff.given) retry.max_backoff = std::max(retry.max_backoff, retry.backoff);
  retry.max_backoff = std::min(retry.max_backoff, forever);
  if (own.backoff.given && own.max_backoff && retry.backoff > retry.max_backoff) {
    problems.error(own.backoff.where,
                   R"("backoff" is longer than "max_backoff"; lower it, or raise that)");
  }
  return retry;
}

std::vector<StepPlan> plan_sink_steps(const Value& transforms, Problems& problems) {
  std::vector<StepPlan> steps = plan_steps(transforms, problems);
  for (const StepPlan& step : steps) {
    if (step.kind() != look_up_key) continue;
    problems.error(
        step.section.where,
        R"(a look-up cannot stand under a sink; move it to the pipeline's "transforms")");
  }
  return steps;
}

void add_sink(Plan& plan, const Value& section, const SinkType& type, const PipelineSettings& file,
              Problems& problems) {
  auto common = config::fields_of<SinkSettings>(section, type, lua_options_of_sinks());
  const RetryPolicy retry = read_retry(*common.retry, *file.retry, problems);
  common.retry.fields = inherit_retry(*common.retry, *file.retry);
  std::shared_ptr<const Sink> sink =
      type.make({section, common, file.source->kafka, plan.source, file.source->registry, plan.log,
                 file.sinks.children.size()},
                problems);
  std::vector<Slot> slots = sink->slots();
  const WriteLimits limits = sink->write_limits();
  const size_t concurrency = (*common.concurrency).value_or(highest_auto_concurrency);
  plan.delivery.sinks.push_back(
      {.name = section.key,
       .order = *common.order,
       .concurrency = common.concurrency.given ? concurrency
                                               : limits.default_concurrency.value_or(concurrency),
       .has_auto_concurrency = common.concurrency.is("auto"),
       .batch_records = limits.single_items ? 1 : *common.batch->records,
       .batch_bytes = *common.batch->bytes,
       .batch_wait = *common.batch->wait,
       .shared_cells = static_cast<size_t>(std::ranges::count_if(slots, &Slot::same_in_batch)),
       .timeout = *common.timeout,
       .retry = retry,
       .write_interval = limits.write_interval,
       .has_checkpoints = sink->commit_mode() != CommitMode::direct,
       .longest_staging = limits.longest_staging,
       .idle_interval = plan.commit_interval,
       .is_exactly_once = sink->offset_store() != nullptr,
       .routing = routing_of(section, common, type)});
  plan.delivery.sinks_sharing_files += limits.shares_files ? 1 : 0;
  if (sink->commit_mode() == CommitMode::transactional)
    plan.delivery.sink_commits_offsets = plan.source.commits_in_transactions = true;
  std::vector<StepPlan> steps = plan_sink_steps(common.transforms, problems);
  plan.sinks.push_back({section, std::move(common), type.title, std::move(sink), std::move(slots),
                        std::move(steps)});
}

void add_look_ups(Plan& plan, const PipelineSettings& file, Problems& problems) {
  for (size_t step = 0; step < plan.steps.size(); ++step) {
    const Value& section = plan.steps[step].settings.action;
    if (plan.steps[step].kind() != look_up_key || !section) continue;
    const auto http = config::fields_of<LookUpSettings>(section);
    const LookUpPlan& look_up =
        plan.look_ups.try_emplace(step, http, plan.services.size(), plan.log.secrets(), problems)
            .first->second;
    plan.services.push_back(plan_look_up_service(look_up, http, plan.steps[step].name,
                                                 read_retry(*http.retry, *file.retry, problems),
                                                 plan.log, problems));
  }
}

// Requires the sinks, which may use the registry too.
void add_registry(Plan& plan, const SourceSection& source, Problems& problems) {
  const auto& format =
      plan.formats.value == Format::registry ? source.values.format : source.keys.format;
  if (*format != Format::registry) {
    const auto uses_it = [](const SinkPlan& each) {
      return each.sink->resources().uses_source_registry;
    };
    if (source.registry.given && source.values.format && format &&
        std::ranges::none_of(plan.sinks, uses_it))
      problems.warning(source.registry.where,
                       R"("registry" is not used; set format: registry, or key_format: registry)");
    return;
  }
  if (!source.registry.given && !source.registry.is_misspelt)
    problems.error(
        format.where,
        R"(this format needs the registry's address: add registry: {{url: "http://..."}})");
  plan.registry = plan.services.size();
  plan.services.push_back(plan_registry(*source.registry, plan.delivery.retry, plan.log, problems));
}

std::string usual_dead_letter_topic(const Plan& plan) { return plan.source.group + ".dlq"; }

void read_dead_letters(Plan& plan, const PipelineSettings& file, Problems& problems) {
  const DeadLetterSettings& settings = *file.dead_letter;
  plan.delivery.dead_letters_enabled = *settings.enabled;
  plan.delivery.stop_after = (*settings.stop_after).value_or(plan.delivery.stop_after);
  plan.dead_letter_topic = {
      .name = settings.topic.given ? *settings.topic : usual_dead_letter_topic(plan),
      .create = *settings.create,
      .retention = (*settings.retention).value_or(Duration{-1})};
  const std::string& topic = plan.dead_letter_topic.name;
  plan.source.excluded_topic = topic;
  if (!plan.delivery.dead_letters_enabled) return;

  const Value& group = file.source->kafka.group;
  if (group && !settings.topic.given && !kafka::check_topic_name({.text = topic})) {
    problems.error(group.where,
                   R"(the dead-letter topic cannot be called "{}"; set dead_letter.topic)", topic);
  }
  for (const Value& entry : file.source->kafka.topics.children) {
    if (entry && entry.is(topic)) {
      problems.error(entry.where,
                     R"("{}" is this pipeline's dead-letter topic, so failed records would go )"
                     "round for ever; set dead_letter.topic to another",
                     topic);
    }
  }
}

void read_admin(Plan& plan, const config::Section<AdminSettings>& admin, Problems& problems) {
  if (admin->listen) plan.admin = {*admin->listen, *admin->lag_interval};
  const std::string listen = environment(admin_variable);
  if (listen.empty()) return;
  if (const auto valid = network::check_address(listen); !valid)
    problems.error(admin.where, "{}: {}", admin_variable, valid.error());
  plan.admin = {listen, *admin->lag_interval};
}

void read_lag_snapshots(Plan& plan, const PipelineSettings& file, const SinkTypes& sink_types,
                        Problems& problems) {
  const LagSnapshotSettings& snapshots = *file.lag_snapshots;
  if (!snapshots.sink) return;
  const std::string name = *snapshots.sink;
  const auto sink = std::ranges::find(plan.sinks, name, &SinkPlan::name);
  if (sink != plan.sinks.end() && sink->sink->lag_table() != nullptr) {
    plan.lag_snapshots = {static_cast<size_t>(sink - plan.sinks.begin()), *snapshots.every,
                          *snapshots.table};
  } else if (sink != plan.sinks.end() || !file.sinks[name].given) {
    problems.error(snapshots.sink.where,
                   R"(the pipeline has no {} sink "{}"; name one, or add one with when: "false")",
                   titles_with_lag_table(sink_types), name);
  }
}

// Spelling out a default that is worked out later is no change, and neither is a change to a key
// that a variable replaces.
config::RestartValues restart_values_of(const Plan& plan, PipelineSettings file,
                                        const SinkTypes& sink_types) {
  file.name.text = plan.name;
  if (plan.dead_letter_topic.name == usual_dead_letter_topic(plan))
    file.dead_letter->topic.text.clear();
  if (auto& assignor = file.source->kafka.assignor; assignor.is(kafka::usual_classic_assignor))
    assignor.text.clear();
  if (plan.admin) file.admin->listen.text = plan.admin->listen;
  return config::restart_values_of(std::move(file), sink_types);
}

Plan make_plan(const PipelineSettings& file, const std::string& file_name,
               const SinkTypes& sink_types, const Logger& log, Problems& problems) {
  constexpr size_t most_automatic_workers = 8;
  const SourceSection& source = *file.source;
  const LimitSettings& limits = *file.limits;
  const std::string name = file.name.text.empty() ? file_name : *file.name;
  const Format key_format = *source.keys.format;
  Plan plan{
      .log = log,
      .name = name,
      .source = source.kafka.read(name, log, problems),
      .formats = {*source.values.format, key_format,
                  key_format == Format::int32   ? sizeof(int32_t)
                  : key_format == Format::int64 ? sizeof(int64_t)
                                                : 0},
      .value_schema =
          read_schema_files(source.values, Side::value, source.registry.given, problems),
      .key_schema = read_schema_files(source.keys, Side::key, source.registry.given, problems),
      .commit_interval = *source.commit_interval,
      .steps = plan_steps(file.transforms, problems),
      .dead_letters_unrouted = *file.unrouted == PipelineSettings::Unrouted::dead_letter,
      .memory_limit = *limits.memory,
      .shutdown_limit = *limits.shutdown,
      .workers = (*file.workers).value_or(std::min(usable_cores(), most_automatic_workers)),
      .log_level = *file.log->level,
      .log_format = *file.log->format,
      .name_setting = file.name.where,
      .group_setting = source.kafka.group.where,
      .listen_setting = file.admin->listen.where};
  // Scripts are compiled even if these two are faulty.
  if (limits.script_time) plan.script_limits.time = *limits.script_time;
  if (limits.script_memory) plan.script_limits.memory = *limits.script_memory;
  plan.delivery.secrets = log.secrets();
  plan.delivery.retry = read_retry(*file.retry, {}, problems);
  plan.delivery.run_ahead = plan.shutdown_limit / 5;
  add_look_ups(plan, file, problems);
  read_dead_letters(plan, file, problems);
  for (const Value& sink : file.sinks.children) {
    if (sink)
      add_sink(plan, sink, *std::ranges::find(sink_types, sink.text, &SinkType::name), file,
               problems);
  }
  add_registry(plan, source, problems);
  read_admin(plan, file.admin, problems);
  read_lag_snapshots(plan, file, sink_types, problems);
  plan.restart_values = restart_values_of(plan, file, sink_types);
  return plan;
}

}  // namespace

SinkContext Plan::sink_context() const {
  const auto staged_sinks = std::ranges::count_if(
      sinks, [](const SinkPlan& each) { return each.sink->commit_mode() == CommitMode::staged; });
  // Reading takes three eighths of the limit and the workers' output a quarter; see `BackPressure`.
  return {.log = log,
          .source = source,
          .dead_letter_topic = dead_letter_topic,
          .sender = sender(),
          .is_replay = is_replay,
          .staging_memory = memory_limit / 4 / static_cast<size_t>(std::max(staged_sinks, 1L))};
}

Sender Plan::sender() const { return {source.group, name, host_name()}; }

bool Plan::writes_to_stdout() const {
  return std::ranges::any_of(
      sinks, [](const SinkPlan& each) { return each.sink->resources().uses_stdout; });
}

bool Plan::has_look_up_other_than_get() const {
  return std::ranges::any_of(look_ups,
                             [](const auto& each) { return each.second.method != "GET"; });
}

std::optional<Plan> load_plan(const std::filesystem::path& file, const SinkTypes& sink_types,
                              const Logger& log, const config::ReadOptions& options,
                              Problems& problems) {
  const auto text = read_file(file, MiB);
  if (!text) {
    problems.error(
        {file}, "{}",
        is_folder(file) ? "this command takes one pipeline file, and not a folder" : text.error());
    return std::nullopt;
  }
  return parse_plan(*text, file, sink_types, log, options, problems);
}

std::optional<Plan> parse_plan(const std::string& text, const std::filesystem::path& file,
                               const SinkTypes& sink_types, const Logger& log,
                               const config::ReadOptions& options, Problems& problems) {
  auto yaml = config::parse_yaml(text, file, problems);
  if (!yaml || !resolve_includes(*yaml, options.variables, log.secrets(), problems).are_complete)
    return std::nullopt;
  const Value root =
      config::read(*yaml, pipeline_schema(sink_types), options, log.secrets(), problems);
  Plan plan = make_plan(config::fields_of<PipelineSettings>(root, sink_types), file.stem(),
                        sink_types, log, problems);
  const Processor compiled{plan, nullptr, problems};
  if (problems.has_errors()) return std::nullopt;
  plan.delivery.steps = fingerprint_of_steps(plan, compiled.modules_fingerprint());
  plan.fingerprint = fingerprint_of_settings(root) + plan.delivery.steps;
  plan.source_tls_fingerprint = fingerprint_of_settings(root["source"]["tls"]);
  return plan;
}

std::vector<std::string> changes_that_need_restart(const Plan& running, const Plan& next) {
  std::vector<std::string> changes;
  for (const auto& [setting, value] : running.restart_values) {
    if (next.restart_values.at(setting) != value) changes.push_back(setting);
  }
  // The consumer is set up differently for a sink that commits its offsets.
  if (running.source.commits_in_transactions != next.source.commits_in_transactions) {
    const Plan& transactional = running.source.commits_in_transactions ? running : next;
    changes.push_back(
        fmt::format("a {} sink's exactly_once", transactional.sinks.front().type_title));
  }
  return changes;
}

}  // namespace penstock
