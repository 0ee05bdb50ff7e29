// From a checkpoint's tensors to the planes, a tile of columns at a time, on any device.
#include "infiniop/core/validate.h"
#include "infiniop/gemm/linear/checkpoint.h"

namespace infini::linear {
namespace {

// Sorts the inputs by their groups, so that each group's slots are a run.
void listInputs(const Buffer &order, const Buffer &groups, const Layout &layout) {
    Builder &plan = *order.plan;
    require(indexRange(plan.device, "g_idx", 0, layout.groups - 1), groups);
    const Buffer sizes = plan.temporary(kI64, {layout.groups});
    plan.fill(sizes);
    scatter(primitives::Scatter::kAdd, sizes, {groups}, 1);
    require(indexRange(plan.device, "the list of the sizes of g_idx's groups", 0, layout.groupSize), sizes);

    const Buffer firsts = evaluate(scanAlong(primitives::Scan::kSum, sizes, 0, kI64) - sizes, kI64);
    const Buffer sorted = argsort(groups);
    const Expr within = iota(plan, layout.groupSize);
    const Buffer inputs = gather(sorted, {firsts.unsqueezed(1) + within});
    assign(order.reshaped(inputs.shape), where(within < sizes.unsqueezed(1), inputs, -1));
}

// The words [lines, columns] of codes of that many bits.
Buffer wordsOf(const Buffer &codes, int bits) {
    constexpr int kFieldsAtOnce = 8; // A step has few tensors.
    const int perWord = 32 / bits;
    const Buffer fields = codes.unflattened(0, {codes.shape[0] / perWord, perWord});
    const Buffer words = codes.plan->temporary(INFINI_DTYPE_U32, {fields.shape[0], codes.shape[1]});
    for (int first = 0; first < perWord; first += kFieldsAtOnce) {
        Expr word = first > 0 ? Expr(words) : Expr(0);
        for (int i = first; i < std::min(first + kFieldsAtOnce, perWord); ++i)
            word = word | fields.select(1, i) << shiftOfField(i, bits);
        assign(words, word);
    }
    return words.viewedAs(kI32);
}

void decompose(BuilderFor<Packing> &plan, const Packing &packing) {
    const Checkpoint &checkpoint = packing.checkpoint;
    const Layout &layout = checkpoint.layout;
    const Planes planes(layout);
    const PackingStart start = startPacking(plan, packing, planes.orderByte);
    assign(Planes::factorIn(start.packed), start.factor);

    const int64_t width = roundUp(tileSizeFor(layout.columns, layout.slots()), kStripColumns);
    plan.forEachTile(layout.columns, width, [&](const Slice &columns) {
        const auto store = [&](const Plane &plane, const Buffer &lines) {
            const Buffer strips = plane.in(start.packed, layout).slice(0, stripsOf(columns)).transposed(0, 1);
            const int64_t whole = columns.size / kStripColumns;
            const int64_t rest = columns.size % kStripColumns;
            if (whole > 0)
                plan.copy(strips.slice(1, 0, whole),
                          lines.slice(1, 0, columns.size - rest).unflattened(1, {whole, kStripColumns}));
            if (rest > 0)
                plan.copy(strips.select(1, whole).slice(1, 0, rest), lines.slice(1, columns.size - rest, rest));
        };
        const ColumnTile tile = checkpoint.read(start.sources, columns);
        const Buffer codes = plan.temporary(INFINI_DTYPE_U8, {layout.slots(), columns.size});
        const Buffer present = layout.isOrdered ? gather(tile.codes, {start.order}) : tile.codes;
        if (present.shape[0] < layout.slots()) plan.fill(codes);
        assign(codes.slice(0, 0, present.shape[0]), present ^ centreOf(layout.code));

        if (planes.highBits.lines > 0) {
            store(planes.highBits, wordsOf(evaluate(codes >> 4, codes.dtype), highBitsOf(layout.code)));
            assign(codes, codes & 15);
        }
        store(planes.lowBits, wordsOf(codes, lowBitsOf(layout.code)));
        store(planes.scales, tile.scales);
        if (planes.offsets.lines > 0) store(planes.offsets, tile.offsets);
        if (planes.superScales.lines > 0) store(planes.superScales, tile.superScales);
        if (planes.superMinima.lines > 0) store(planes.superMinima, tile.superMinima);
    });
}

} // namespace

PackingStart startPacking(PlanBuilder<PackArgs> &plan, const Packing &packing, int64_t orderByte) {
    const Layout &layout = packing.checkpoint.layout;
    const Stored &stored = packing.stored;
    const auto sourceAt = [&](const void *const &data, const Tensor *tensor) {
        return tensor != nullptr ? plan.stageInput(plan.argument(data, *tensor), tensor->isDense()) : Buffer{};
    };
    const Sources sources{sourceAt(plan.args.weight, &stored.weight), sourceAt(plan.args.scales, stored.scales),
                          sourceAt(plan.args.zeros, stored.zeros)};
    const Buffer packed = plan.argument(plan.args.packed, INFINI_DTYPE_U8, {layout.bytes()});
    const Buffer order = layout.isOrdered ? plan.temporary(kI32, {layout.slots()}) : Buffer{};
    if (layout.isOrdered) listInputs(order, plan.argument(plan.args.groups, *stored.g_idx), layout);

    plan.fill(packed);
    if (layout.isOrdered) plan.copy(packed.with(order, orderByte / sizeOf(kI32)), order);
    const Expr factor = stored.global_scale != nullptr
                            ? Expr(plan.argument(plan.args.globalScale, stored.global_scale->dtype, {1}))
                            : Expr(1.0);
    return {packed, sources, order, packing.checkpoint.dividesByGlobalScale ? 1.0 / factor : factor};
}

Plan<PackArgs> planPacking(const Device &device, const Tensor &packed, const char *format, const Stored &stored) {
    const Packing packing{checkpointOf(format, stored), stored};
    requirePacked(packed, packing.checkpoint.layout);
    const Plan<PackArgs> steps = planOn(device, packing);
    return {steps.workspace, [run = steps.run](const PackArgs &args, Context context) {
                requireAligned("packed", args.packed, sizeof(int32_t));
                run(args, context);
            }};
}

} // namespace infini::linear

DECOMPOSITION(linear, Packing)
