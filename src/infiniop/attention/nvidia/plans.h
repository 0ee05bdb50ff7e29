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

// What follows a kernel's source, to define the score modifier if there is one.
std::string modifierSourceOf(const Problem &problem);

inline bool areAligned(const Args &args) { return nvidia::startPacks(args.out, args.q, args.k, args.v); }

// `fast` for the runs whose arguments it takes, and `other` for the rest.
template <class Takes> Plan<Args> eitherPlan(const Plan<Args> &fast, const Plan<Args> &other, Takes takes) {
    return {std::max(fast.workspace, other.workspace),
            [=](const Args &args, Context context) { (takes(args) ? fast : other).run(args, context); }};
}

inline constexpr int kRowsOfWarp = 16, kMostDecodedRows = 64;

// Whether the device, the dtype, the heads and the pages suit the wgmma kernel.
bool suitsWgmma(const nvidia::Traits &traits, const Problem &problem);

// Whether a kernel can count the steps of all sequences in 32 bits.
inline bool takesStreamK(const Problem &p) {
    constexpr int kLeastKeysPerStep = 8;
    return int64_t{p.sequences} * (p.capacity / kLeastKeysPerStep + 2) < 1 << 30;
}

// Whether the batch may well be all decoding or verification, which only the GPU can tell. The decode kernel then tries
// first, and says in the first word of the workspace whether the prefill has anything left to do.
inline bool decodesFirst(const nvidia::Device &device, const Problem &p) {
    // wgmma is as fast and takes fewer launches, unless it has much of an F8 cache to expand.
    const bool areFew = int64_t{2} * p.sequences * p.kvHeads <= nvidia::kNominalMultiprocessors;
    if (suitsWgmma(device.traits, p) && (areFew || !p.has(kF8Cache))) return false;
    const int64_t rows = int64_t{p.queries} * p.group;
    return p.queryStarts.isPresent() && rows > kRowsOfWarp && rows <= int64_t{kRowsOfWarp} * p.sequences &&
           takesStreamK(p);
}

// Split-KV (flash-decoding), for sequences of few rows. It is right for any, but slow. One that `isTentative` is for
// decodesFirst().
Plan<Args> planDecode(const nvidia::Device &device, const Problem &problem, bool isTentative = false);

// With tiles of up to so many rows.
Plan<Args> planMmaPrefill(const nvidia::Device &device, const Problem &problem, int rows);

// Nothing unless it suits the problem and TMA takes the layout. It runs only on aligned tensors.
std::optional<Plan<Args>> planWgmmaPrefill(const nvidia::Device &device, const Problem &problem);

} // namespace infini::attention
