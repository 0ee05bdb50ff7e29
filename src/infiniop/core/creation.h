#pragma once

#include "infiniop/core/device.h"

namespace infini {

// The create that a thread is in. Its device may plan it again, and at other sizes, to learn which kernels it will
// need.
class Creation {
public:
    using Tensors = std::span<const Tensor *const>;
    using Planner = size_t (*)(const void *closure, const Device &, Tensors);

    Creation(const Signature &signature, const Device &device, Tensors tensors, Planner planner, const void *closure);
    ~Creation();
    Creation(const Creation &) = delete;
    Creation &operator=(const Creation &) = delete;

    // The calling thread's, if that is for this device. Each is given out once.
    static const Creation *take(const Device &device);

    // Plans with the same scalars. Each plan replaces the last in the descriptor, so the real one must end last.
    size_t plan(const Device &device, Tensors others) const { return planner_(closure_, device, others); }

    const Signature &signature;
    const Tensors tensors;

private:
    const Device &device_;
    Planner planner_;
    const void *closure_;
};

} // namespace infini
