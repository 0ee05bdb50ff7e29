#include "infiniop/reduce/tiles.h"

namespace infini::reduction {
namespace {

// NOLINTNEXTLINE(misc-no-recursion): once for each cut
void cutLongest(Slices tile, int64_t elements, int cuts, const std::function<void(const Slices &)> &body) {
    int64_t count = 1;
    for (const Slice &slice : tile) count *= slice.size;
    if (count <= elements || cuts == 0) return body(tile);
    Slice &longest = *std::ranges::max_element(tile, {}, &Slice::size);
    const int64_t size = std::max<int64_t>(elements / (count / longest.size), 1);
    longest.plan->forEachTile(longest.size, size, [&](const Slice &part) {
        longest = part;
        cutLongest(tile, elements, cuts - 1, body);
    });
}

} // namespace

void forEachTile(Builder &plan, const Dims &shape, int64_t elements, const std::function<void(const Slices &)> &body) {
    Slices whole;
    for (const int64_t extent : shape) whole.push_back({&plan, 0, extent});
    cutLongest(std::move(whole), elements, kMaxNesting / 2, body);
}

Buffer sliced(Buffer buffer, const Slices &slices, int firstAxis) {
    for (const Slice &slice : slices) buffer = buffer.slice(firstAxis++, slice);
    return buffer;
}

} // namespace infini::reduction
