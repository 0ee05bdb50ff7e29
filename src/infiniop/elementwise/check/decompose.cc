#include "infiniop/elementwise/check/check.h"
#include "infiniop/elementwise/expr/operations.h"

namespace infini::indices {
namespace {

void decompose(BuilderFor<Check> &plan, const Check &check) {
    const Buffer indices = plan.argument(plan.args, tensorOf(dtypeOf(check.type), check.loop, 0));
    plan.when([](const void *data) { return data != nullptr; }, [&] { require(check.range, indices); });
}

} // namespace
} // namespace infini::indices

DECOMPOSITION(indices, Check)
