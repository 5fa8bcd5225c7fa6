#include "pipeline/schema.h"

#include "builtin_sinks.h"
#include "cli/commands.h"
#include "config/json_schema.h"
#include "trial/case_file.h"

namespace penstock::cli {

int print_schema(bool of_tests) {
  fmt::print("{}\n",
             of_tests ? config::json_schema(case_file_schema(), "Penstock test cases")
                      : config::json_schema(pipeline_schema(builtin_sinks()), "Penstock pipeline"));
  return done;
}

}  // namespace penstock::cli
