#include "infiniop/composite/conv/convolution.h"

#include "common/environment.h"

namespace infini::conv {

bool isPointwise(const Convolution &problem) {
    const auto isPoint = [](const gathering::Sliding &window) {
        return window.size == 1 && window.step == 1 && window.padding == 0;
    };
    return problem.x.isDense() && std::ranges::all_of(problem.windows, isPoint);
}

bool suitsVendor(const Convolution &problem) {
    return environmentCount("INFINI_VENDOR_CONVOLUTION", 1) != 0 && !problem.x.empty() && !isPointwise(problem);
}

Tensor broadcastBias(const Convolution &problem) {
    Tensor broadcast{problem.y.dtype, problem.y.shape, Dims(problem.y.rank())};
    broadcast.strides[1] = problem.bias ? problem.bias->strides[0] : 0;
    return broadcast;
}

} // namespace infini::conv
