// A running count gives each hit its place in the workspace. The host then fetches as many as there are.
#include "infiniop/elementwise/expr/operations.h"
#include "infiniop/sort/compact/compact.h"

#include <infinirt.h>

namespace infini::compact {
namespace {

void check(infiniStatus_t status) {
    if (status != INFINI_STATUS_SUCCESS) throw Error(status, infiniGetLastError());
}

struct RuntimeDevice {
    infiniDevice_t type;
    int id;

    bool operator==(const RuntimeDevice &) const = default;
};

// Makes a device the one that infinirt acts on, until the end of the scope.
class CurrentDevice {
public:
    explicit CurrentDevice(RuntimeDevice device) : device_(device) {
        infinirtGetDevice(&previous_.type, &previous_.id);
        if (device_ != previous_) check(infinirtSetDevice(device_.type, device_.id));
    }
    ~CurrentDevice() {
        if (device_ != previous_) infinirtSetDevice(previous_.type, previous_.id);
    }
    CurrentDevice(const CurrentDevice &) = delete;
    CurrentDevice &operator=(const CurrentDevice &) = delete;

private:
    RuntimeDevice device_, previous_{};
};

struct Delivery {
    Problem::Args args;
    const void *hits, *count;
};

Plan<Delivery> planDelivery(RuntimeDevice device, const Problem &p) {
    return {.run = [=](const Delivery &delivery, Context context) {
        const CurrentDevice current(device);
        const auto fetch = [&](void *dst, const void *src, size_t bytes, infinirtMemcpyKind_t kind) {
            check(infinirtMemcpyAsync(dst, src, bytes, kind, context.stream));
            check(infinirtStreamSynchronize(context.stream));
        };
        size_t found = 0;
        fetch(&found, delivery.count, sizeof(found), INFINIRT_MEMCPY_D2H);
        const size_t bytes = found * p.bytesPerHit();
        // The CPU's results are for delete[], not for infinirtFree.
        if (p.elementBytes == 0 || (device.type == INFINI_DEVICE_CPU && found > 0)) {
            HostResult result = allocateOnHost(bytes);
            fetch(result.get(), delivery.hits, bytes, INFINIRT_MEMCPY_D2H);
            *delivery.args.result = result.release();
        } else {
            void *memory = nullptr;
            check(infinirtMalloc(&memory, bytes));
            std::unique_ptr<void, decltype(&infinirtFree)> result(memory, &infinirtFree);
            fetch(memory, delivery.hits, bytes, INFINIRT_MEMCPY_D2D);
            *delivery.args.result = result.release();
        }
        *delivery.args.found = found;
    }};
}

Buffer coordinatesOf(const Buffer &numbers, const Dims &shape) {
    Buffer coordinates = numbers.plan->temporary(kI64, {numbers.extent(0), std::ssize(shape)});
    const Dims strides = denseStrides(shape);
    for (int d = 0; d < std::ssize(shape); ++d)
        assign(coordinates.select(1, d), floorDivide(numbers, strides[d]) % shape[d]);
    return coordinates;
}

void decompose(BuilderFor<Problem> &plan, const Problem &p) {
    const int64_t length = product(p.shape);
    const Buffer flags = plan.argument(plan.args.flags, dtypeOf(IndexType{p.flagBytes, true}), {length});
    const Expr isHit = notEqual(flags & p.significant, 0);
    const Buffer counts = scanAlong(primitives::Scan::kSum, isHit, 0, kI64);

    const bool wantsElements = p.elementBytes > 0;
    const Buffer hits = plan.temporary(wantsElements ? wordOfSize(p.elementBytes) : kI64, {length});
    scatter(primitives::Scatter::kStore, hits, {where(isHit, counts - 1, -1)},
            wantsElements ? plan.argument(plan.args.elements, hits) : iota(plan, length));
    const auto bind = [](const Problem::Args &args, const void *data, const void *count) {
        return Delivery{args, data, count};
    };
    plan.add(planDelivery({plan.device.type, plan.device.id}, p), bind,
             wantsElements ? hits : coordinatesOf(hits, p.shape), counts.select(0, length - 1));
}

} // namespace
} // namespace infini::compact

DECOMPOSITION(compact, Problem)
