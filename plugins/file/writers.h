#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <string>

#include "sink/sink.h"

// Each writes an item's one cell as a line.
namespace penstock::file {

// Syncs before it returns. Follows the path when the file is renamed or deleted, cuts off a torn
// last line, and can share the file with other processes that do the same.
[[nodiscard]] std::unique_ptr<Writer> make_appender(const std::filesystem::path& path);

[[nodiscard]] std::unique_ptr<Writer> make_stdout_writer();

// Writes the lines through `buffer`, and calls `on_block` after each block of whole lines.
// Leaves `errno` set if it returns false.
[[nodiscard]] bool write_lines(int descriptor, Batch batch, std::string& buffer,
                               const std::function<void(size_t)>& on_block);

}  // namespace penstock::file
