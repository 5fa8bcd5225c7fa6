#pragma once

#include <filesystem>
#include <memory>

#include "sink/dead_letter.h"

namespace penstock::cli {

// Passes dead letters on to `topic`, and copies them to a JSON Lines file, since the embedded
// broker's topics end with the program.
[[nodiscard]] std::unique_ptr<DeadLetterWriter> copy_letters_to_file(
    std::unique_ptr<DeadLetterWriter> topic, const std::filesystem::path& path, Sender sender);

}  // namespace penstock::cli
