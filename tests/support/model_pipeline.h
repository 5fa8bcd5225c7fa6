#pragma once

#include <optional>
#include <random>
#include <vector>

#include "delivery/policy.h"
#include "delivery/processed_chunk.h"

// A pipeline file in miniature, for simulations. A record holds one to three elements, by which a
// checker can follow its data however the steps split it and the sinks are named.
namespace penstock {

// The same for the same numbers, from 0 to 99.
[[nodiscard]] int percentile_of(std::initializer_list<int64_t> numbers);

struct ModelSink {
  enum class Kind : uint8_t { direct, staged, exactly_once, staged_exactly_once };

  [[nodiscard]] Kind kind() const { return static_cast<Kind>(destination % 4); }
  [[nodiscard]] bool is_exactly_once() const { return kind() >= Kind::exactly_once; }
  [[nodiscard]] bool stages() const { return destination % 2 == 1; }

  std::string name;
  int destination = 0;
  // Chooses half of the parts. 0 takes all.
  int when = 0;
};

struct ModelPart {
  std::string_view part;
  std::vector<int> elements;
  bool is_rejected = false;
  // Positions in the pipeline.
  std::vector<uint16_t> sinks;
};

struct ModelPipeline {
  enum class Split : uint8_t { none, forwards, backwards };

  [[nodiscard]] static int element_count(Offset offset) { return 1 + percentile_of({offset}) % 3; }

  // What the steps and the routing make of a record. Empty if it is dropped.
  [[nodiscard]] std::vector<ModelPart> shape(Offset offset) const;
  // For the records of a chunk.
  [[nodiscard]] std::unique_ptr<ProcessedChunk> process(std::shared_ptr<const Chunk> chunk) const;
  [[nodiscard]] DeliveryPolicy policy(std::mt19937_64& random) const;

  Split split = Split::none;
  // Chooses the records and parts that the steps drop or reject. 0 passes all.
  int script = 0;
  size_t stop_after = 1000;
  std::vector<ModelSink> sinks;
};

}  // namespace penstock
