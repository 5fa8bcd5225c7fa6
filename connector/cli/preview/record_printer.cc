#include "cli/preview/record_printer.h"

#include "base/files.h"
#include "trial/record_report.h"

namespace penstock::cli {

Result<std::string> RecordPrinter::describe(const std::shared_ptr<const Chunk>& record) {
  const auto result = trial_->run(record);
  if (!result) return std::unexpected(result.error());
  return (as_json_ ? record_to_json : describe_record)(plan_, record->messages.front(), *result,
                                                       traces_);
}

Result<bool> RecordPrinter::print(const std::shared_ptr<const Chunk>& record) {
  const auto text = describe(record);
  if (!text) return std::unexpected(text.error());
  if (write_all(STDOUT_FILENO, *text + '\n')) return true;
  if (errno == EPIPE) return false;
  return fail("cannot write to standard output: {}", system_error_text());
}

}  // namespace penstock::cli
