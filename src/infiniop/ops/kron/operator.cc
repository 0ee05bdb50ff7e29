#include "infiniop/core/operator.h"
#include "infiniop/elementwise/map/map.h"

#include <infiniop/ops/kron.h>

#include <utility>
#include <variant>

using namespace infini;

namespace {

struct Kron {
    static constexpr Signature kSignature{"kron", output("y"), input("x1"), input("x2")};
    using Args = elementwise::Map::Args;

    // Each axis of y splits in two, along one of which each input is broadcast.
    static Plan<Args> plan(const Device &device, const Tensor &y, const Tensor &x1, const Tensor &x2) {
        requireDtype(NAMED(y), kFloats);
        requireSameDtype(NAMED(y), {NAMED(x1), NAMED(x2)});
        bool fits = x1.rank() == y.rank() && x2.rank() == y.rank();
        for (int d = 0; fits && d < y.rank(); ++d)
            fits = y.shape[d] == static_cast<__int128>(x1.shape[d]) * x2.shape[d];
        REQUIRE(fits, kBadShape,
                "y is {}, x1 is {} and x2 is {}; need one rank, and y's extents the products of the others", y.shape,
                x1.shape, x2.shape);

        Tensor result{y.dtype};
        Dims outer;
        Dims inner;
        for (int d = 0; d < y.rank(); ++d) {
            result.shape.insert(result.shape.end(), {x1.shape[d], x2.shape[d]});
            result.strides.insert(result.strides.end(),
                                  {x1.shape[d] > 1 ? x2.shape[d] * y.strides[d] : 0, y.strides[d]});
            outer.insert(outer.end(), {x1.strides[d], 0});
            inner.insert(inner.end(), {0, x2.strides[d]});
        }
        const Tensor first{y.dtype, result.shape, outer};
        const Tensor second{y.dtype, result.shape, inner};
        return elementwise::planMap(device, "mul", std::array{&std::as_const(result), &first, &second});
    }
};

} // namespace

infiniStatus_t infiniopCreateKronDescriptor(infiniopHandle_t handle, infiniopKronDescriptor_t *desc_ptr,
                                            infiniopTensorDescriptor_t y, infiniopTensorDescriptor_t x1,
                                            infiniopTensorDescriptor_t x2) {
    return create<Kron>(handle, desc_ptr, y, x1, x2);
}

infiniStatus_t infiniopGetKronWorkspaceSize(infiniopKronDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopKron(infiniopKronDescriptor_t desc, void *workspace, size_t workspace_size, void *y,
                            const void *x1, const void *x2, void *stream) {
    return execute<Kron>(desc, {workspace, workspace_size}, stream, y, x1, x2);
}

infiniStatus_t infiniopDestroyKronDescriptor(infiniopKronDescriptor_t desc) { return destroy(desc); }

OPERATOR(Kron, Kron::kSignature);
