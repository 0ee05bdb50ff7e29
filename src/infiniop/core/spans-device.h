// Read by the host and by NVRTC.
#pragma once

namespace infini {

// A line cut into equal parts, of which the last may be shorter.
struct Spans {
    long long length, size, count;

    // At most `wanted` parts, whose size is a multiple of `unit`. The line is not empty.
    static constexpr Spans of(long long length, long long wanted, long long unit) {
        return ofSize(length, ((length - 1) / (wanted > 1 ? wanted : 1) / unit + 1) * unit);
    }
    static constexpr Spans ofSize(long long length, long long size) { return {length, size, (length - 1) / size + 1}; }

    constexpr long long begin(long long span) const { return span * size; }
    constexpr long long end(long long span) const { return span + 1 < count ? (span + 1) * size : length; }
};

} // namespace infini
