// Read by the host and by NVRTC.
#pragma once

#include "common/indices-device.h"

namespace infini::rows {

// From an index to a place in pages of rows. Without pages, each row is a page.
struct Addressing {
    bool scatters; // Whether the index places the row in dst; or else it finds it in src.
    IndexType type;
    IndexRange range; // Its least index is the first row, and it covers whole pages.
    long long pageStride;
    long long pageSize = 1;
    long long rowStride = 0;

    long long offsetOf(long long page, long long row) const { return page * pageStride + row * rowStride; }
};

// Zeroes the dense rows before a list's first offset, and from its last one on.
struct PaddingFill {
    struct Args {
        void *rows;
        const void *offsets;
    };

    long long rowBytes;
    IndexType type;
    long long lastOffset; // In the list
    IndexRange rows;

    // Calls zero(start, bytes) for both parts.
    template <class Zero> void forEachPart(const Args &args, const Zero &zero) const {
        const long long first = readIndex(args.offsets, 0, type), end = readIndex(args.offsets, lastOffset, type);
        rows.requireSegment(first, end);
        if (!rows.has(first) || !rows.has(end)) return;
        auto *bytes = static_cast<unsigned char *>(args.rows);
        zero(bytes, first * rowBytes);
        zero(bytes + end * rowBytes, (rows.most - end) * rowBytes);
    }
};

} // namespace infini::rows
