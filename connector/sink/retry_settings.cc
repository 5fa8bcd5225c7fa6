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
                 .help = "Tries of one record in all, the first included.",
                 .fallback = "5",
                 .min = 1,
                 .max = 1000});
  add(backoff, {.name = "backoff",
                .type = Type::duration,
                .help = "The wait after the first failure. It doubles, with jitter.",
                .fallback = "200ms",
                .min = 1});
  add(max_backoff, {.name = "max_backoff",
                    .type = Type::duration,
                    .help = "The longest wait.",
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
       .help = "Then exit with status 1, or dead-letter each write that fails until one works.",
       .fallback = "stop",
       .words = {"stop", "dead_letter"}});
}

}  // namespace penstock
