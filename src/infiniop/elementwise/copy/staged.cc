#include "infiniop/elementwise/copy/staged.h"

namespace infini::copy {

StagedInput::StagedInput(const Device &device, const Tensor &original, bool usable, WorkspaceLayout &layout)
    : tensor(usable ? original : Tensor::dense(original.dtype, original.shape)) {
    if (usable) return;
    offset_ = layout.reserve(tensor.denseBytes());
    copy_ = planCopy(device, tensor, original);
}

StagedInput StagedInput::ofBatches(const Device &device, const Tensor &original, bool usable, WorkspaceLayout &layout) {
    if (usable || original.rank() < 3 || original.strides[0] != 0 || original.empty())
        return {device, original, usable, layout};
    StagedInput first(device, original.narrowed(0, 1), false, layout);
    first.tensor.shape[0] = original.shape[0];
    first.tensor.strides[0] = 0;
    return first;
}

const void *StagedInput::prepare(const void *data, Context context) const {
    if (!offset_) return data;
    void *dense = context.from(*offset_).workspace;
    copy_.run({dense, data}, context);
    return dense;
}

StagedOutput::StagedOutput(const Device &device, const Tensor &original, bool usable, WorkspaceLayout &layout)
    : tensor(usable ? original : Tensor::dense(original.dtype, original.shape)) {
    if (usable) return;
    offset_ = layout.reserve(tensor.denseBytes());
    copy_ = planCopy(device, original, tensor);
}

void StagedOutput::deliver(void *data, Context context) const {
    if (offset_) copy_.run({data, target(data, context)}, context);
}

} // namespace infini::copy
