#include "support/plugin.h"

#include "base/files.h"
#include "base/units.h"
#include "support/program.h"

namespace penstock {

void build_plugin(const Scratch& folder, const std::string& name, const std::string& source) {
  output_of({"cmake", "--install", std::filesystem::path{PENSTOCK_PROGRAM}.parent_path(),
             "--component", "headers", "--prefix", folder.path("usr")});
  output_of({"/usr/bin/cc", "-shared", "-fPIC", "-Wall", "-Wextra", "-Wpedantic", "-Werror", "-I",
             folder.path("usr/include"), folder.write(name + ".c", source), "-o",
             folder.path(name + ".so")});
}

std::string journal_source() {
  return read_file(source_file("configs/plugin/journal.c"), MiB).value();
}

}  // namespace penstock
