// What the files of the formats share. checkpointOf() has checked which tensors are present.
#pragma once

#include "infiniop/core/validate.h"
#include "infiniop/gemm/linear/checkpoint.h"

namespace infini::linear {

// gptq.cc: the outputs are the last dimension.
Checkpoint gptqCheckpoint(const Stored &stored, bool storesZerosLessOne);
Checkpoint awqCheckpoint(const Stored &stored);

// scaled.cc: the outputs are the first dimension.
Checkpoint f8Checkpoint(const Stored &stored);
Checkpoint mxfp4Checkpoint(const Stored &stored);
Checkpoint nvfp4Checkpoint(const Stored &stored);
Checkpoint compressedCheckpoint(const Stored &stored);

// gguf.cc
enum class Gguf : uint8_t { kQ40, kQ80, kQ4K, kQ5K, kQ6K };
Checkpoint ggufCheckpoint(const Stored &stored, Gguf type);

// Checks the limits, in_features and g_idx, and fills in the size of the groups and whether they are ordered. A
// groupSize of 0 asks for equal groups.
Layout completed(const Stored &stored, Layout layout);
Scale floatScaleOf(const Tensor &scales);

// A tile of [N, ...] as a dense [..., columns].
Buffer columnsOf(const Buffer &rows, const Slice &columns);
// The fields of U8 [..., run, columns], from the low bits up, as U8 [..., fields, run, columns], flattened to 2-D.
Buffer fieldsOf(const Buffer &bytes, int bits);

} // namespace infini::linear
