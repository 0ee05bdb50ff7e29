#include "infiniop/elementwise/map/nvidia/map.h"

#include "infiniop/elementwise/formulas/catalogue.h"

namespace infini::elementwise {
namespace {

// Packs of each input that a thread has in flight.
// Enough to cover the latency of memory; any more only scatters the accesses. A fill is bound by starting blocks.
int unrollFor(int inputs) { return inputs == 0 ? 4 : 2; }

bool hasDenseRows(const Loop::Dim &row, int operands) {
    return std::count(row.strides.begin(), row.strides.begin() + operands, 1) == operands;
}

// An input may also be the same all along a row, and a single row may end inside a pack.
bool hasPackedRows(const Loop &rows, const Loop::Dim &row, int64_t packSize) {
    for (int k = 0; k < rows.operands(); ++k) {
        if (row.strides[k] == 1 ? !nvidia::keepsAlignment(rows, k, packSize) : k == 0 || row.strides[k] != 0)
            return false;
    }
    return rows.rank() == 0 || row.extent % packSize == 0;
}

PlanFor<Map> planNvidia(const nvidia::Device &device, const Map &map) {
    const FormulaInfo *formula = findFormula(map.formula);
    REQUIRE(formula != nullptr, kInternal, "the build found no ops/{}/formula.h", map.formula);
    const int numbers = formula->inputs - (map.loop.operands() - 1);
    const std::string type = numbers == 0 ? std::string(formula->type)
                                          : fmt::format("elementwise::WithNumbers<{}, {}>", formula->type, numbers);
    return {.run = [kernels = GpuMap(device, type, formula->file, map.dtype, map.loop), parameters = map.parameters](
                       const Map::Args &args, Context context) { kernels.launch(args, &parameters, context.stream); }};
}

} // namespace

struct GpuMap::Split {
    explicit Split(const Loop &loop) : rows(loop), row(rows.take(0)) {}
    Loop rows;
    Loop::Dim row;
};

GpuMap::GpuMap(const nvidia::Device &device, std::string_view formula, std::string_view file, Dtype dtype,
               const Loop &loop)
    : GpuMap(device, formula, file, dtype, Split(loop)) {}

GpuMap::GpuMap(const nvidia::Device &device, std::string_view formula, std::string_view file, Dtype dtype,
               const Split &loop)
    : inputs_(loop.rows.operands() - 1), rows_(loop.rows),
      grid_(loop.rows, loop.row, sizeOf(dtype), kThreads, unrollFor(inputs_)),
      packed_(hasPackedRows(loop.rows, loop.row, kPackBytes / sizeOf(dtype))),
      denseShape_(ceilDiv(loop.row.extent, kThreads * unrollFor(inputs_) * kPackBytes / sizeOf(dtype)), kThreads),
      oneRow_(loop.rows.rank() == 0) {
    params_.width = loop.row.extent;
    std::copy_n(loop.row.strides.begin(), 1 + inputs_, params_.strides);
    unsigned singles = 0;
    for (int i = 0; i < inputs_; ++i) singles |= (params_.strides[1 + i] == 0 ? 1U : 0U) << i;

    const std::string common =
        fmt::format("{}, {}, {}, {}", formula, nvidia::typeName(dtype), inputs_, unrollFor(inputs_));
    nvidia::ModuleSpec module{.file = "infiniop/elementwise/map/cuda/map.cuh",
                              .kernels = {fmt::format("elementwise::mapRows<{}, {}, {}>", common,
                                                      hasDenseRows(loop.row, 1 + inputs_), rows_.capacity())},
                              .result = dtype,
                              .formula = file};
    if (packed_) {
        module.kernels.push_back(
            oneRow_ ? fmt::format("elementwise::mapDense<{}, {}>", common, singles)
                    : fmt::format("elementwise::mapAlignedRows<{}, {}, {}>", common, singles, rows_.capacity()));
    }
    const std::vector<nvidia::Kernel> kernels = device.load(module);
    rowsKernel_ = kernels.front();
    packedKernel_ = kernels.back();
}

void GpuMap::launch(const Map::Args &args, const void *formula, void *stream) const {
    MapParams params = params_;
    params.output = args.output;
    bool aligned = packed_ && isAligned(args.output, kPackBytes);
    for (int i = 0; i < inputs_; ++i) {
        params.inputs[i] = args.inputs[i];
        aligned = aligned && (params.strides[1 + i] == 0 || isAligned(args.inputs[i], kPackBytes));
    }
    if (aligned && oneRow_) return packedKernel_.launch(denseShape_, stream, &params, formula);

    const nvidia::SlotGrid::Cover &cover = grid_.of(args.output);
    params.slotsPerRow = cover.slotsPerRow;
    params.slots = cover.slots;
    (aligned ? packedKernel_ : rowsKernel_).launch(cover.shape, stream, &params, formula, rows_.data());
}

} // namespace infini::elementwise

BACKEND(elementwise, Map, nvidia, planNvidia)
