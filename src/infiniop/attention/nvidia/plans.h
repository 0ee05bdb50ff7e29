// Attention's GPU kernels.
#pragma once

#include "infiniop/attention/attention.h"
#include "infiniop/attention/cuda/params.h"
#include "infiniop/devices/nvidia/device.h"
#include "infiniop/devices/nvidia/slots.h"

#include <optional>

namespace infini::attention {

// Whether every head starts at a multiple of 16 bytes and is whole packs, if the tensors start at one.
bool hasAlignedLayout(const Problem &problem);

// The variants that a kernel is compiled with. Those that cost it little come in groups, so that there are fewer.
unsigned kernelVariantsOf(const Problem &problem);

inline bool areAligned(const Args &args) { return nvidia::startPacks(args.out, args.q, args.k, args.v); }

// Split-KV (flash-decoding), for sequences that all have the same few rows.
Plan<Args> planDecode(const nvidia::Device &device, const Problem &problem);

Plan<Args> planMmaPrefill(const nvidia::Device &device, const Problem &problem);

// Nothing unless the device, the dtype and the layout allow it. It runs only on aligned tensors.
std::optional<Plan<Args>> planWgmmaPrefill(const nvidia::Device &device, const Problem &problem);

} // namespace infini::attention
