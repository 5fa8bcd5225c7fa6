#include "sink/retry_settings.h"

namespace penstock {

void RetrySettings::declare(config::Binder& bind, Scope scope) {
  using config::Type;
  const auto add = [&](auto& field, config::Option option) {
    if (scope == Scope::own) {
      option.fallback = "";
      option.computed_default = "the pipeline's";
    }
    bind(field, std::move(option));
  };
  add(attempts, {.name = "attempts",
                 .type = Type::integer,
                 .help = "The total number of attempts for one record, including the first.",
                 .fallback = "5",
                 .min = 1,
                 .max = 1000});
  add(backoff,
      {.name = "backoff",
       .type = Type::duration,
       .help =
           "The wait after the first failure. It doubles after each further failure, with jitter.",
       .fallback = "200ms",
       .min = 1});
  add(max_backoff, {.name = "max_backoff",
                    .type = Type::duration,
                    .help = "The longest wait between two attempts.",
                    .fallback = "30s",
                    .min = 1});
  add(outage, {.name = "outage",
               .type = Type::duration,
               .help = "How long to wait for a sink that is down.",
               .fallback = "10m",
               .words = {"forever"}});
  add(after_outage,
      {.name = "after_outage",
       .type = Type::choice,
       .help = "What to do when `outage` has passed. `stop` exits with status 1. `dead_letter` "
               "dead-letters each failed write, until a write succeeds.",
       .fallback = "stop",
       .words = {"stop", "dead_letter"}});
}

}  // namespace penstock
