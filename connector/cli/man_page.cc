#include <fmt/format.h>

#include "base/text.h"
#include "cli/usage.h"

namespace penstock::cli {
namespace {

constexpr const char* closing = R"(.SH FILES
.TP
.I /etc/penstock/NAME.yaml
The pipeline that penstock@NAME.service runs.
.TP
.I /usr/share/doc/penstock
The manual, and example pipelines.
.SH ENVIRONMENT
.TP
.B PENSTOCK_ADMIN_LISTEN
Replaces admin.listen.
.TP
.B SSL_CERT_FILE
The authorities to trust, in place of the system's.
)";

std::string escaped(std::string text) {
  replace_all(text, "\\", "\\e");
  replace_all(text, "-", "\\-");
  return text;
}

// An indented line is an example, which is not to be filled.
std::string paragraphs(const std::string& text) {
  std::string page;
  for (const std::string_view line : split(text, '\n')) {
    const std::string words = escaped(std::string{line});
    page += line.empty()            ? ".PP\n"
            : line.starts_with(' ') ? ".nf\n" + words + "\n.fi\n"
                                    : words + '\n';
  }
  return page;
}

std::string section(const Usage& command) {
  std::string page;
  for (const Usage& below : command.commands) page += section(below);
  if (!command.commands.empty()) return page;
  std::string arguments;
  std::string operands;
  for (const Usage::Argument& each : command.arguments) {
    if (!each.is_flag()) operands += ' ' + each.names.front();
    arguments +=
        fmt::format(".TP\n\\fB{}\\fR{}\n{}\n", escaped(join(each.names, ", ")),
                    each.is_flag() && each.takes_value ? " \\fIVALUE\\fR" : "", escaped(each.help));
  }
  return fmt::format(".SS {}{}\n{}.\n{}{}", command.name, operands, escaped(command.summary),
                     arguments, command.footer.empty() ? "" : ".PP\n" + paragraphs(command.footer));
}

}  // namespace

std::string man_page(const Usage& program) {
  return fmt::format(
      ".TH PENSTOCK 1 \"\" \"Penstock {}\"\n.SH NAME\npenstock \\- deliver Kafka records to "
      "Postgres, HTTP services and files\n"
      ".SH SYNOPSIS\n.B penstock\n.I COMMAND\n[\\fIOPTION\\fR]...\n.SH DESCRIPTION\n{}\n.PP\n{}.SH "
      "COMMANDS\n{}{}",
      PENSTOCK_VERSION, escaped(program.summary), paragraphs(program.footer), section(program),
      closing);
}

}  // namespace penstock::cli
