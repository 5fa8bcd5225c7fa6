#include "config/reference.h"

#include "builtin_sinks.h"
#include "cli/commands.h"
#include "pipeline/schema.h"

namespace penstock::cli {
namespace {

constexpr const char* introduction = R"(# Reference

Every key of a pipeline file. `penstock reference` prints this page from the descriptions that
also check the file.

- A **duration** has a unit: `500ms`, `30s`, `5m`, `1h30m`, `7d`. So does a **size**: `512KiB`,
  `64MiB`, `1GiB`, `10MB`.
- A relative **path** starts at the folder of the file that has it. Times are UTC unless they name a zone.
- An **expression** is Lua, and a **template** is text with `{{ expressions }}`; see [Lua](lua.md).
- After parsing the YAML, Penstock replaces `${VAR}`, `${VAR:-default}` and `${file:PATH}` in values.
  It removes the last newline of a file's content. Write `$${` for a plain `${`. An unset variable is
  an error for `run` and a warning for `validate`.
- You cannot use `${...}` in Lua code. Put it in `params`, and read it from there.
- An unknown or repeated key is an error. YAML's anchors and `<<` merges work. A pipeline file or
  script may have up to 1 MiB.
)";

}  // namespace

int print_reference() {
  fmt::print("{}{}", introduction, config::reference(pipeline_schema(builtin_sinks())));
  return done;
}

}  // namespace penstock::cli
