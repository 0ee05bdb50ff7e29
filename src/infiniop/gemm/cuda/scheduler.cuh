// The tile scheduler of persistent GEMM kernels, for one matrix or for groups whose offsets are on the device.
#pragma once

#include "infiniop/devices/nvidia/cuda/sync.cuh"
#include "infiniop/gemm/cuda/tiles.h"

namespace infini::gemm {

// Clusters take the items in turns. All lanes of a warp use it together, and get the same tiles.
class TileScheduler {
public:
    INFINI_INLINE explicit TileScheduler(const Tiling &tiling)
        : rows_(tiling.rows), s_(tiling.schedule), item_(blockIdx.x / s_.cluster) {}

    INFINI_INLINE Tile next() {
        const unsigned itemsPerRowTile = s_.placeTiles * s_.splits;
#pragma unroll 1
        while (item_ < s_.items) {
            const unsigned item = item_;
            item_ += gridDim.x / s_.cluster;
            const Group group = groupOf(item / itemsPerRowTile);
            if (group.index >= 0 && group.index < rows_.groups)
                return tileOf(group, item - group.firstTile * itemsPerRowTile);
            if (rows_.mode != Rows::kChosen) break;
        }
        return {};
    }

    // For a kernel that takes its items from a counter instead. They must ascend.
    INFINI_INLINE void skipTo(unsigned item) { item_ = item; }

private:
    struct Group {
        int index, first, size;
        unsigned firstTile;
    };

    INFINI_INLINE unsigned tilesOf(int size) const { return unsigned(size + s_.tileRows - 1) / s_.tileRows; }

    // Items ascend, so the groups are read once, a lane for each. Offsets are clamped: a GPU goes on after a fault.
    INFINI_INLINE Group groupOf(unsigned rowTile) {
        if (rows_.mode == Rows::kAll) return {0, 0, rows_.count, 0};
        if (rows_.mode == Rows::kChosen) return {rows_.order[rowTile], int(rowTile), 1, rowTile};
#pragma unroll 1
        while (__all_sync(~0U, endTile_ <= rowTile)) {
            if (groupsRead_ >= rows_.groups) return {-1};
            const auto offsetAt = [&](int i) {
                return min(max(rows_.offsets[min(groupsRead_ + int(threadIdx.x % 32) + i, rows_.groups)], 0),
                           rows_.count);
            };
            first_ = offsetAt(0);
            size_ = max(offsetAt(1) - first_, 0);
            endTile_ = __shfl_sync(~0U, endTile_, 31) + runningSumOfLanes(tilesOf(size_));
            groupsRead_ += 32;
        }
        const int lane = __popc(__ballot_sync(~0U, endTile_ <= rowTile));
        const int size = __shfl_sync(~0U, size_, lane);
        return {groupsRead_ - 32 + lane, __shfl_sync(~0U, first_, lane), size,
                __shfl_sync(~0U, endTile_, lane) - tilesOf(size)};
    }

    // Rows go fastest, so that the blocks that read the same weights run at the same time.
    INFINI_INLINE Tile tileOf(const Group &group, unsigned item) const {
        const unsigned rowTiles = tilesOf(group.size), others = s_.placeTiles * s_.splits;
        const unsigned bandStart = item / others / s_.band * s_.band;
        const unsigned height = min(unsigned(s_.band), rowTiles - bandStart), inBand = item - bandStart * others;
        const unsigned rowTile = bandStart + inBand % height, other = inBand / height;
        const unsigned units = unsigned(group.size + s_.rowUnit - 1) / s_.rowUnit;
        const unsigned least = units / rowTiles, longer = units % rowTiles;
        const int first = (rowTile * least + min(rowTile, longer)) * s_.rowUnit;
        const int split = other % s_.splits, firstStep = split * s_.stepsPerSplit;
        return {group.index,
                group.first + first,
                min(int(least + (rowTile < longer)) * s_.rowUnit, group.size - first),
                int(other / s_.splits * s_.cluster + blockIdx.x % s_.cluster) * s_.tilePlaces,
                split,
                firstStep,
                min(s_.stepsPerSplit, s_.steps - firstStep)};
    }

    const RowGroups &rows_;
    const Schedule &s_;
    unsigned item_;
    int groupsRead_ = 0;
    int first_ = 0, size_ = 0; // Of this lane's group.
    unsigned endTile_ = 0;
};

// For kSegments: checks the offsets, and clears the rows that are in no group. One warp of each block calls it.
INFINI_INLINE void checkSegments(const Tiling &tiling) {
    const RowGroups &rows = tiling.rows;
    const Output &out = tiling.output;
    if (rows.mode != Rows::kSegments) return;
    const int lane = threadIdx.x % 32;
#pragma unroll 1
    for (int g = blockIdx.x * 32 + lane; g < rows.groups; g += gridDim.x * 32)
        rows.range.requireSegment(rows.offsets[g], rows.offsets[g + 1]);
    const int first = min(max(rows.offsets[0], 0), rows.count);
    const int end = min(max(rows.offsets[rows.groups], first), rows.count);
    const int bytes = bytesOf(out.type);
#pragma unroll 1
    for (int i = blockIdx.x; i < rows.count - (end - first); i += gridDim.x) {
#pragma unroll 1
        for (int split = 0; split < tiling.schedule.splits; ++split) {
            char *row = static_cast<char *>(out.y) +
                        (split * out.splitStride + (i < first ? i : i + end - first) * out.pitch) * bytes;
#pragma unroll 1
            for (I64 at = lane * (out.hasQuads ? 4 : 1); at < I64(out.columns) * bytes; at += out.hasQuads ? 128 : 32) {
                if (out.hasQuads) {
                    *reinterpret_cast<U32 *>(row + at) = 0;
                } else {
                    row[at] = 0;
                }
            }
        }
    }
}

template <class T> __global__ void clearCounter(T *counter) {
    awaitPreviousKernel();
    *counter = 0;
}

} // namespace infini::gemm
