#include "infiniop/composite/moe/routing/sorted.h"

#include "infiniop/composite/moe/routing/routing.h"
#include "infiniop/elementwise/expr/operations.h"

namespace infini::routing {

Buffer localIds(const char *name, const Buffer &ids, int64_t experts, const Buffer &map) {
    Builder &plan = *ids.plan;
    Buffer local = plan.temporary(kI32, ids.shape);
    const Grouping grouping = groupingOf(plan.device, {name, &local}, experts);
    const bool hasMap = map.plan != nullptr;
    const int64_t known = hasMap ? map.shape[0] : experts;
    require(indexRange(plan.device, name, 0, known - 1, kNegativePadding), ids);
    if (hasMap) require(grouping.mapped, map);
    // A GPU goes on after a fault, and then drops the route.
    const Buffer expert = hasMap ? gather(map, {ids}) : ids;
    assign(local, where(ids >= 0 && ids < known && expert >= 0 && expert < experts, expert, -1));
    return local;
}

SortedRoutes sortRoutes(const Buffer &ids, int64_t experts, const char *name) {
    Builder &plan = *ids.plan;
    Grouping grouping = groupingOf(plan.device, {name, &ids}, experts);
    grouping.ids.record = nullptr;
    SortedRoutes routes{plan.temporary(kI32, {grouping.routes}), plan.temporary(kI32, {experts + 1})};
    plan.addStep(
        planOn(plan.device, UnorderedGrouping{grouping}),
        {ids.location, routes.order.location, routes.offsets.location},
        [given = ids.location, order = routes.order.location, offsets = routes.offsets.location](const Frame &frame) {
            return GroupingArgs{.ids = frame[given], .order = frame[order], .offsets = frame[offsets]};
        });
    return routes;
}

void decompose(BuilderFor<UnorderedGrouping> &plan, const UnorderedGrouping &grouping) {
    plan.add(planOn<Grouping>(plan.device, grouping), [](const GroupingArgs &args) { return args; });
}

} // namespace infini::routing

DECOMPOSITION(routing, UnorderedGrouping)
