#pragma once

#include "infiniop/devices/nvidia/device.h"
#include "infiniop/devices/nvidia/slots.h"
#include "infiniop/elementwise/map/cuda/params.h"
#include "infiniop/elementwise/map/map.h"

namespace infini::elementwise {

// The kernels of one formula on one layout.
class GpuMap {
public:
    // `formula` is a struct in `file`, or in cuda/map.cuh if that is empty. The loop's first operand is the output.
    GpuMap(const nvidia::Device &device, std::string_view formula, std::string_view file, Dtype dtype,
           const Loop &loop);

    // `formula` points to the value of that struct.
    void launch(const Map::Args &args, const void *formula, void *stream) const;

private:
    struct Split;
    GpuMap(const nvidia::Device &device, std::string_view formula, std::string_view file, Dtype dtype,
           const Split &loop);

    int inputs_;
    MapParams params_{};
    nvidia::Nest rows_;
    nvidia::SlotGrid grid_;
    nvidia::Kernel rowsKernel_;
    // For a single dense row, or rows of whole packs. Whether the pointers are aligned is known only at the launch.
    bool packed_;
    nvidia::LaunchShape denseShape_;
    nvidia::Kernel packedKernel_;
    bool oneRow_;
};

} // namespace infini::elementwise
