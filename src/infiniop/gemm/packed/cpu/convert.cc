#include "infiniop/devices/cpu/parallel.h"
#include "infiniop/devices/cpu/stream.h"
#include "infiniop/gemm/packed/cpu/kernels.h"

namespace infini::packed {
namespace {

// A task is a region of some lines, which is as long as the packing allows.
PlanFor<Expansion> planCpuExpansion(const cpu::Device &device, const Expansion &problem) {
    constexpr int kRegionFloats = 32 * kWidestRegion;
    const Format f = problem.format;
    const bool byColumns = f.isByColumns();
    const int lines = byColumns ? f.columns : f.sizeK;
    const int length = byColumns ? f.sizeK : f.columns;
    const int pitch = byColumns ? std::min(length, kRegionFloats) : kWidestRegion;
    const int height = kRegionFloats / pitch;
    const int64_t bytes = sizeOf(problem.dtype);
    const int64_t across = ceilDiv(length, pitch);
    const cpu::Work work{ceilDiv(lines, height) * across, cpu::grainFor(bytes * kRegionFloats)};
    return {.run = [=, kernels = kernelsFor(device.isa, problem.dtype),
                    stream = device.shouldStream(int64_t{lines} * length, bytes)](const Expansion::Args &args,
                                                                                  Context /*context*/) {
        cpu::parallelFor(work, [&](int64_t begin, int64_t end, int /*thread*/) {
            alignas(64) float decoded[kRegionFloats] = {};
            for (int64_t task = begin; task < end; ++task) {
                const int line = static_cast<int>(task / across) * height, count = std::min(height, lines - line);
                const int at = static_cast<int>(task % across) * pitch, size = std::min(pitch, length - at);
                kernels.decode(decoded, pitch,
                               byColumns ? Region{f, args.weights, at, size, line, count}
                                         : Region{f, args.weights, line, count, at, size});
                for (int i = 0; i < count; ++i)
                    kernels.narrow(advance(args.y, (int64_t{line + i} * length + at) * bytes), decoded + i * pitch,
                                   size, stream);
            }
            cpu::finishStreaming(stream);
        });
    }};
}

// The field of a code is the sum of its row's and its column's, and a tile's columns lie alike in every tile.
template <int kBits>
void repackTileRows(const Repacking &problem, const Repacking::Args &args, int64_t begin, int64_t end) {
    constexpr int kPerWord = 32 / kBits, kTileCodes = 1024;
    const Format from{problem.from.packing, kBits, problem.from.sizeK, problem.from.columns};
    const int sizeK = problem.to == Packing::kMarlin ? 16 : 32, width = kTileCodes / sizeK;
    const auto *source = static_cast<const uint32_t *>(args.codes);
    auto *y = static_cast<uint32_t *>(args.y) + begin * sizeK * from.columns / kPerWord;
    int64_t words[kTileCodes];
    uint8_t shifts[kTileCodes];
    for (int64_t tileRow = begin; tileRow < end; ++tileRow) {
        for (int i = 0; i < kTileCodes; ++i) {
            const Format::Place place = Format{problem.to, kBits}.placeInTile(i);
            int k = static_cast<int>(tileRow) * sizeK + place.k;
            if (args.rows != nullptr) k = args.rows[k];
            const int64_t field = from.fieldOf(k, place.n);
            words[i] = field / kPerWord;
            shifts[i] = static_cast<uint8_t>(field % kPerWord * kBits);
        }
        for (int n = 0; n < from.columns; n += width) {
            const uint32_t *tile = source + from.fieldOf(0, n) / kPerWord;
            for (int i = 0; i < kTileCodes; i += kPerWord) {
                uint32_t word = 0;
#pragma GCC unroll 8
                for (int j = 0; j < kPerWord; ++j)
                    word |= (tile[words[i + j]] >> shifts[i + j] & ((1U << kBits) - 1)) << kBits * j;
                *y++ = word;
            }
        }
    }
}

PlanFor<Repacking> planCpuRepacking(const cpu::Device &device, const Repacking &problem) {
    const int sizeK = problem.to == Packing::kMarlin ? 16 : 32;
    const cpu::Work work{problem.from.sizeK / sizeK, cpu::grainFor(int64_t{4} * sizeK * problem.from.columns)};
    const bool isCommon = problem.to == Packing::kMarlin && problem.from.bits == 4;
    return {.run = [=, kernels = kernelsFor(device.isa, kF32)](const Repacking::Args &args, Context /*context*/) {
        cpu::parallelFor(work, [&](int64_t begin, int64_t end, int /*thread*/) {
            if (!isCommon || args.rows != nullptr)
                return (problem.from.bits == 4 ? repackTileRows<4> : repackTileRows<8>)(problem, args, begin, end);
            const int64_t words = int64_t{2} * problem.from.columns;
            for (int64_t row = begin; row < end; ++row)
                kernels.repack(static_cast<uint32_t *>(args.y) + row * words,
                               static_cast<const uint32_t *>(args.codes) + row * words, problem.from);
        });
    }};
}

} // namespace
} // namespace infini::packed

BACKEND(packed, Expansion, cpu, planCpuExpansion)
BACKEND(packed, Repacking, cpu, planCpuRepacking)
