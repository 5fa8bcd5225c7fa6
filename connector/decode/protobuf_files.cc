#include "decode/protobuf_files.h"

#include <google/protobuf/compiler/parser.h>
#include <google/protobuf/descriptor.pb.h>
#include <google/protobuf/io/tokenizer.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>

#include <map>

namespace penstock::protobuf {
namespace {

namespace pb = google::protobuf;

#if GOOGLE_PROTOBUF_VERSION >= 4022000
using Text = absl::string_view;
#define ON_ERROR RecordError
#else
using Text = const std::string&;
#define ON_ERROR AddError
#endif

// Keeps the first error, of the parser or of the pool.
struct Errors final : pb::io::ErrorCollector, pb::DescriptorPool::ErrorCollector {
  void ON_ERROR(int line, int /*column*/, Text message) override {
    if (first.empty()) first = fmt::format("line {}: {}", line + 1, std::string{message});
  }
  void ON_ERROR(Text /*file*/, Text element, const pb::Message* /*descriptor*/,
                ErrorLocation /*location*/, Text message) override {
    if (first.empty()) first = fmt::format("{}: {}", std::string{element}, std::string{message});
  }

  std::string first;
};

// Those beyond libprotobuf's own.
const std::map<std::string, std::string>& built_in_files() {
  static const std::map<std::string, std::string> files{
      {"confluent/type/decimal.proto",
       "package confluent.type; "
       "message Decimal { bytes value = 1; uint32 precision = 2; int32 scale = 3; }"},
      {"google/type/date.proto",
       "package google.type; message Date { int32 year = 1; int32 month = 2; int32 day = 3; }"},
      {"google/type/timeofday.proto",
       "package google.type; message TimeOfDay "
       "{ int32 hours = 1; int32 minutes = 2; int32 seconds = 3; int32 nanos = 4; }"},
      {"google/type/decimal.proto", "package google.type; message Decimal { string value = 1; }"},
      {"google/type/latlng.proto",
       "package google.type; message LatLng { double latitude = 1; double longitude = 2; }"},
      {"google/type/money.proto",
       "package google.type; "
       "message Money { string currency_code = 1; int64 units = 2; int32 nanos = 3; }"}};
  return files;
}

// Older parsers recurse without a limit.
bool is_too_deep(const std::string& text) {
  constexpr int deepest = 30;
  Errors ignored;
  pb::io::ArrayInputStream input{text.data(), static_cast<int>(text.size())};
  pb::io::Tokenizer tokens{&input, &ignored};
  for (int depth = 0; tokens.Next();) {
    const std::string& token = tokens.current().text;
    if (token == "}" || token == ">") depth = std::max(depth - 1, 0);
    if ((token == "{" || token == "<") && ++depth > deepest) return true;
  }
  return false;
}

Result<const pb::FileDescriptor*> build_text(const SchemaText& source, pb::DescriptorPool& pool);

Result<const pb::FileDescriptor*> build_file(const pb::FileDescriptorProto& file,
                                             pb::DescriptorPool& pool) {
  for (const std::string& name : file.dependency()) {
    if (pool.FindFileByName(name) != nullptr) continue;
    if (const auto* known = pb::DescriptorPool::generated_pool()->FindFileByName(name)) {
      pb::FileDescriptorProto copy;
      known->CopyTo(&copy);
      std::ignore = build_file(copy, pool);
    } else if (built_in_files().contains(name)) {
      std::ignore = build_text({name, R"(syntax = "proto3"; )" + built_in_files().at(name)}, pool);
    }
  }
  Errors errors;
  const pb::FileDescriptor* built = pool.BuildFileCollectingErrors(file, &errors);
  if (built == nullptr) return std::unexpected(errors.first);
  return built;
}

Result<const pb::FileDescriptor*> build_text(const SchemaText& source, pb::DescriptorPool& pool) {
  if (const auto* built = pool.FindFileByName(source.name)) return built;
  if (is_too_deep(source.text)) return fail("its definitions are nested too deeply");
  Errors errors;
  pb::io::ArrayInputStream input{source.text.data(), static_cast<int>(source.text.size())};
  pb::io::Tokenizer tokens{&input, &errors};
  pb::compiler::Parser parser;
  parser.RecordErrorsTo(&errors);
  pb::FileDescriptorProto file;
  file.set_name(source.name);
  if (!parser.Parse(&tokens, &file)) return std::unexpected(errors.first);
  return build_file(file, pool);
}

}  // namespace

Result<const pb::FileDescriptor*> build_files(std::span<const SchemaText> texts,
                                              pb::DescriptorPool& pool) {
  pool.AllowUnknownDependencies();
  for (const SchemaText& import : texts.first(texts.size() - 1)) {
    if (const auto built = build_text(import, pool); !built)
      return fail("in {}, {}", import.name, built.error());
  }
  return build_text(texts.back(), pool);
}

}  // namespace penstock::protobuf
