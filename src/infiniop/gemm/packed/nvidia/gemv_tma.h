// Plans cuda/gemv_tma.cuh.
#pragma once

#include "infiniop/devices/nvidia/tma_layout.h"
#include "infiniop/gemm/packed/cuda/params.h"
#include "infiniop/gemm/packed/nvidia/convert.h"

namespace infini::packed {

class TmaGemv {
public:
    // For a format that has strips. Nothing if the device has no TMA, or that does not take the rows of x.
    static std::optional<TmaGemv> plan(const nvidia::Device &device, const Problem &problem);

    // For a run that suits strips, and whose x, y and zero points are whole aligned packs.
    void operator()(const Args &args, Context context) const;

private:
    struct Layouts {
        nvidia::TmaLayout codes, scales, zeros, x;
    };

    TmaGemv(const nvidia::Device &device, const Problem &problem, const StripPipeline &pipeline,
            const Layouts &layouts);

    Params params_;
    StripPipeline pipeline_;
    Layouts layouts_;
    nvidia::LaunchShape shape_;
    nvidia::Kernel kernel_;
    cuda::Context context_;
};

} // namespace infini::packed
