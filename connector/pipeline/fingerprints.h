#pragma once

#include "pipeline/plan.h"

// What a reload compares, to learn what may change for the records that are under way.
namespace penstock {

[[nodiscard]] Routing routing_of(const config::Value& sink, const SinkSettings& common,
                                 const SinkType& type);

// See `DeliveryPolicy::steps`. `modules` stands for those that the scripts have loaded.
[[nodiscard]] std::string fingerprint_of_steps(const Plan& plan, std::string_view modules);

// Of a section, and of the certificates that it names. It is never stored.
[[nodiscard]] std::string fingerprint_of_settings(const config::Value& section);

}  // namespace penstock
