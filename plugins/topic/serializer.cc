#include "topic/serializer.h"

#include <bit>

#include "topic/avro_encoder.h"

namespace penstock::topic {
namespace {

constexpr Duration usual_schema_age = std::chrono::minutes{5};
// A record that does not fit may be the first for a new version.
constexpr Duration schema_age_for_refusal = std::chrono::seconds{1};

}  // namespace

SinkResult<Serializer::WriterSchema> Serializer::fetch(const std::string& subject,
                                                       const std::string& version, bool is_fixed,
                                                       Deadline deadline) {
  const auto failure = [&](std::string type, const std::string& why) {
    // With a subject for each topic, a record may have chosen one that will never exist.
    return std::unexpected(Failure{.type = std::move(type),
                                   .message = fmt::format(R"(subject "{}": {})", subject, why),
                                   .blameless = is_fixed});
  };
  auto fetched = client_.fetch(http::subject_path(subject, version), deadline);
  if (!fetched) {
    Failure& error = fetched.error();
    if (error.type == "unknown_schema")
      return failure(
          error.type,
          fmt::format(
              R"(the registry has no version "{}" of it; register the schema, or set "subject")",
              version));
    if (error.verdict != Verdict::unavailable) return failure(error.type, error.message);
    error.message.insert(0, "the schema registry: ");
    return std::unexpected(std::move(error));
  }
  if (fetched->type != "AVRO")
    return failure("invalid_schema",
                   fmt::format("its schema is {}, and Penstock writes only Avro", fetched->type));
  if (!fetched->id || !std::in_range<int32_t>(*fetched->id))
    return failure("invalid_schema", "the registry gives no id for it");
  auto types = avro::read_types(fetched->texts);
  if (!types) return failure("invalid_schema", types.error() + "; correct it in the registry");
  const auto id = std::bit_cast<std::array<char, sizeof(int32_t)>>(
      std::byteswap(static_cast<int32_t>(*fetched->id)));
  return WriterSchema{subject, '\0' + std::string{id.begin(), id.end()}, std::move(*types),
                      Clock::now()};
}

SinkResult<const Serializer::WriterSchema*> Serializer::schema_for(Side side,
                                                                   std::string_view topic,
                                                                   Duration longest_age,
                                                                   Deadline deadline) {
  constexpr size_t most_schemas = 1000;
  const Subject& subject = settings_.subject(side).value();
  auto& schemas = schemas_.at(std::to_underlying(side));
  const std::string_view owner = subject.name.empty() ? topic : "";
  const auto known = schemas.find(owner);
  if (known != schemas.end() &&
      (subject.version != "latest" || Clock::now() - known->second.fetched_at < longest_age))
    return &known->second;
  auto fetched =
      fetch(subject.name.empty() ? fmt::format("{}-{}", topic, name_of(side)) : subject.name,
            subject.version, settings_.is_topic_fixed || !subject.name.empty(), deadline);
  if (!fetched) return std::unexpected(std::move(fetched.error()));
  if (schemas.size() >= most_schemas) schemas.clear();
  return &schemas.insert_or_assign(std::string{owner}, std::move(*fetched)).first->second;
}

SinkResult<> Serializer::prepare(std::string_view topic, Deadline deadline) {
  for (const Side side : {Side::value, Side::key}) {
    if (!writes(side)) continue;
    if (auto schema = schema_for(side, topic, usual_schema_age, deadline); !schema)
      return std::unexpected(std::move(schema.error()));
  }
  return {};
}

SinkResult<std::string> Serializer::serialize(const Cell& cell, Side side, std::string_view topic,
                                              uint64_t& ignored_fields, Deadline deadline) {
  Failure refusal;
  for (const Duration longest_age : {usual_schema_age, schema_age_for_refusal}) {
    const auto schema = schema_for(side, topic, longest_age, deadline);
    if (!schema) return std::unexpected(schema.error());
    std::string bytes = (*schema)->frame;
    const auto written =
        append_avro((*schema)->types, cell, document_,
                    settings_.ignores_unknown_fields ? &ignored_fields : nullptr, bytes);
    if (written) return bytes;
    refusal = Failure::rejected(
        written.error().type, fmt::format(R"(the {} does not fit subject "{}": {})", name_of(side),
                                          (*schema)->subject, written.error().message));
  }
  return std::unexpected(std::move(refusal));
}

}  // namespace penstock::topic
