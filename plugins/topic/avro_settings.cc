#include "topic/avro_settings.h"

namespace penstock::topic {
namespace {

std::optional<Subject> read_subject(const AvroSettings::OfSide& side, config::Problems& problems) {
  if (*side.format == AvroSettings::Encoding::registry)
    return Subject{*side.subject, side.version.text};
  const std::string reason = fmt::format("needs {}: registry", side.format.key);
  config::forbid(problems, side.subject, static_cast<bool>(side.format), reason.c_str());
  config::forbid(problems, side.version, static_cast<bool>(side.format), reason.c_str());
  return std::nullopt;
}

}  // namespace

void AvroSettings::OfSide::declare(config::Binder& bind, Side side) {
  const std::string prefix = side == Side::key ? "key_" : "";
  bind(format, {.name = prefix + "format",
                .type = config::Type::choice,
                .help = fmt::format("How {}s are written. `source` follows the source's format. "
                                    "`registry` writes [Avro](sinks/kafka.md#avro).",
                                    name_of(side)),
                .fallback = "source",
                .words = {"source", "registry"}});
  bind(subject, {.name = prefix + "subject",
                 .help = fmt::format("For `registry`: the subject that has the schema of the {}s.",
                                     name_of(side)),
                 .computed_default = fmt::format("the topic's name and `-{}`", name_of(side))});
  bind(version, {.name = prefix + "version",
                 .type = config::Type::integer,
                 .help = "The version of that subject.",
                 .fallback = "latest",
                 .words = {"latest"},
                 .min = 1,
                 .max = std::numeric_limits<int>::max()});
}

void AvroSettings::declare(config::Binder& bind) {
  values.declare(bind, Side::value);
  keys.declare(bind, Side::key);
  bind(unknown_fields,
       {.name = "unknown_fields",
        .type = config::Type::choice,
        .help = "For `registry`: what to do with a field that the schema lacks. `reject` "
                "dead-letters the record, and `ignore` leaves the field out.",
        .fallback = "reject",
        .words = {"reject", "ignore"}});
  bind(registry, {.name = "registry", .help = "The schema registry, if it is not the source's."});
}

std::optional<SerializerSettings> AvroSettings::read(const SinkEntry& entry, bool is_topic_fixed,
                                                     config::Problems& problems) const {
  auto value = read_subject(values, problems);
  auto key = read_subject(keys, problems);
  if (!value && !key) {
    config::forbid(problems, unknown_fields, values.format && keys.format,
                   "needs format: registry");
    config::forbid(problems, registry, values.format && keys.format, "needs format: registry");
    return std::nullopt;
  }
  if (!registry.given && !registry.is_misspelt && !entry.source_registry.given) {
    problems.error(
        (value ? values : keys).format.where,
        R"(this format needs the registry's address: add registry: {{url: "http://..."}})");
  }
  return SerializerSettings{
      .registry = {registry.given
                       ? *registry
                       : config::fields_of<http::RegistrySettings>(entry.source_registry),
                   registry.given ? "registry" : "source.registry", entry.log, problems},
      .value = std::move(value),
      .key = std::move(key),
      .ignores_unknown_fields = *unknown_fields == UnknownFields::ignore,
      .is_topic_fixed = is_topic_fixed};
}

}  // namespace penstock::topic
