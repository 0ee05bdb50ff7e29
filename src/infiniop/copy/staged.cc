#include "infiniop/copy/staged.h"

namespace infini::copy {

StagedInput::StagedInput(const Device &device, const Tensor &original, bool usable, WorkspaceLayout &layout)
    : tensor(original) {
    if (usable) return;
    // What is broadcast over the batches is copied once.
    const bool shared = original.rank() > 2 && original.strides[0] == 0;
    const Tensor source = shared ? original.narrowed(0, 1) : original;
    const Tensor dense = Tensor::dense(source.dtype, source.shape);
    tensor.strides = dense.strides;
    offset_ = layout.reserve(dense.denseBytes());
    copy_ = planCopy(device, dense, source);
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
