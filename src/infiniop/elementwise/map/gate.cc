#include "infiniop/elementwise/map/gate.h"

#include "infiniop/elementwise/map/map.h"

namespace infini {

Plan<GateArgs> planSiluGate(const Device &device, const Tensor &output, const Tensor &input) {
    if (output.empty()) return {};
    const int64_t width = output.shape.back();
    const Tensor half = input.narrowed(-1, width);
    const auto swiGlu = elementwise::planMap(device, "swiglu", std::array{&output, &half, &half});
    const int64_t secondHalf = width * input.strides.back() * sizeOf(input.dtype);
    return {swiGlu.workspace, [=](const GateArgs &args, Context context) {
                swiGlu.run({args.output, {advance(args.input, secondHalf), args.input}}, context);
            }};
}

} // namespace infini
