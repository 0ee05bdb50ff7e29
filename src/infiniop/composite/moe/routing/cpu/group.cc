// Two passes over four bytes for each route are too little work for a second thread.
#include "infiniop/composite/moe/routing/routing.h"
#include "infiniop/devices/cpu/device.h"

#include <algorithm>
#include <utility>

namespace infini::routing {
namespace {

Plan<GroupingArgs> planGrouping(const cpu::Device & /*device*/, const Grouping &g) {
    return {sizeof(int) * g.bins(), [g](const GroupingArgs &args, Context context) {
                int *ofBins = static_cast<int *>(context.workspace);
                std::fill_n(ofBins, g.bins(), 0);
                for (int route = 0; route < g.routes; ++route) {
                    const int bin = g.binOf(args, args.ids[route]);
                    if (bin >= 0) ++ofBins[bin];
                    if (bin < 0) g.check(args, args.ids[route]);
                }
                uint64_t before = 0;
                for (int bin = 0; bin < g.bins(); ++bin) {
                    const int count = std::exchange(ofBins[bin], static_cast<int>(before & 0xFFFFFFFF));
                    g.describe(args, bin, before, count, 0, 1);
                    before += g.extentsOf(count);
                }
                if (args.pads)
                    std::fill(args.order + (before & 0xFFFFFFFF),
                              args.order + std::max<int64_t>(g.capacity, before & 0xFFFFFFFF), g.routes);
                for (int route = 0; route < g.routes; ++route) {
                    if (const int bin = g.binOf(args, args.ids[route]); bin >= 0) g.place(args, route, ofBins[bin]++);
                }
            }};
}

Plan<UngroupingArgs> planUngrouping(const cpu::Device & /*device*/, const Ungrouping &u) {
    return {.run = [u](const UngroupingArgs &args, Context /*context*/) {
        const int blockSize = u.blockSizeAt(*args.length);
        for (int place = 0; place < u.capacity; ++place) {
            if (const auto [route, expert] = u.routeAt(args, place, blockSize); route >= 0)
                args.ids[route] = std::max(args.ids[route], expert);
        }
    }};
}

} // namespace
} // namespace infini::routing

BACKEND(routing, Grouping, cpu, planGrouping)
BACKEND(routing, Ungrouping, cpu, planUngrouping)
