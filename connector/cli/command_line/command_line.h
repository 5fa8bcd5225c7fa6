#pragma once

namespace penstock::cli {

// Reads the arguments and runs their command. Returns the exit status.
int dispatch(int argc, char** argv);

}  // namespace penstock::cli
