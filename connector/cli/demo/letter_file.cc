#include "cli/demo/letter_file.h"

#include <fstream>

#include "base/json_report.h"
#include "base/text.h"

namespace penstock::cli {
namespace {

std::string to_json(const DeadLetter& letter, const Sender& sender) {
  Json json = Json::object();
  for (const auto& [name, text] : dead_letter_headers(letter, sender, wall_time()))
    json[name] = text;
  const std::string_view value = letter.message->value.value_or("");
  if (is_utf8(value)) {
    json["value"] = value;
  } else {
    json["value_base64"] = base64(value);
  }
  return to_json_text(json) + '\n';
}

class LetterFile final : public DeadLetterWriter {
 public:
  LetterFile(std::unique_ptr<DeadLetterWriter> topic, const std::filesystem::path& path,
             Sender sender)
      : topic_(std::move(topic)), path_(path), file_(path), sender_(std::move(sender)) {}

  std::vector<SinkResult<>> write(std::span<const DeadLetter* const> letters,
                                  Deadline deadline) override {
    auto results = topic_->write(letters, deadline);
    for (size_t i = 0; i < letters.size(); ++i) {
      if (results[i] && !(file_ << to_json(*letters[i], sender_) << std::flush)) {
        results[i] =
            std::unexpected(Failure::down("file_error", "cannot write to " + path_.string()));
      }
    }
    return results;
  }

 private:
  std::unique_ptr<DeadLetterWriter> topic_;
  std::filesystem::path path_;
  std::ofstream file_;
  Sender sender_;
};

}  // namespace

std::unique_ptr<DeadLetterWriter> copy_letters_to_file(std::unique_ptr<DeadLetterWriter> topic,
                                                       const std::filesystem::path& path,
                                                       Sender sender) {
  return std::make_unique<LetterFile>(std::move(topic), path, std::move(sender));
}

}  // namespace penstock::cli
