#include "infiniop/reduce/norm/normalize.h"

#include "infiniop/core/builder.h"
#include "infiniop/elementwise/copy/copy.h"

namespace infini::norm {
namespace {

constexpr bool isPerRow(int role) { return role == kDeviation; }
constexpr bool isSharedByRows(int role) { return role == kWeight || role == kBias; }
constexpr bool isOutput(int role) { return role == kY || role == kSide || role == kDeviation; }

// Splits a tensor's dimensions into those along a row and those across rows.
class Axes {
public:
    explicit Axes(const Normalization &n) : first_(n.firstAxis), end_(n.endAxis) {}

    DimsView along(const Dims &dims) const { return DimsView(dims).subspan(first_, end_ - first_); }
    DimsView along(const Dims &dims, int role) const { return isSharedByRows(role) ? dims : along(dims); }

    // `storage` is used only if the row's dimensions are not the last ones.
    DimsView across(const Dims &dims, Dims &storage) const {
        if (end_ == std::ssize(dims)) return DimsView(dims).first(first_);
        storage = dims;
        storage.erase(storage.begin() + first_, storage.begin() + end_);
        return storage;
    }

    // The same shape, with dense rows one after another.
    Tensor withDenseRows(Tensor tensor) const {
        Dims order = tensor.shape;
        std::rotate(order.begin() + first_, order.begin() + end_, order.end());
        tensor.strides = denseStrides(order);
        std::rotate(tensor.strides.begin() + first_, tensor.strides.end() - (end_ - first_), tensor.strides.end());
        return tensor;
    }

private:
    int first_, end_;
};

Loop loopAlongRow(const Normalization &n) {
    const Axes axes(n);
    std::array<DimsView, kRoles> strides;
    for (int role = 0; role < kRoles; ++role) {
        if (n.tensors[role] != nullptr && !isPerRow(role)) strides[role] = axes.along(n.tensors[role]->strides, role);
    }
    return {axes.along(n.tensors[kY]->shape), strides};
}

Loop loopAcrossRows(const Normalization &n, int operands) {
    const Axes axes(n);
    std::array<Dims, kRowOperands + 1> storage;
    std::array<DimsView, kRowOperands> strides;
    for (int role = 0; role < kMoreVisible; ++role) {
        const Tensor *tensor = n.tensors[role];
        if (tensor != nullptr)
            strides[role] = isPerRow(role) ? tensor->strides : axes.across(tensor->strides, storage[role]);
    }
    const DimsView shape = axes.across(n.tensors[kY]->shape, storage.back());
    if (n.causal) {
        storage[kMoreVisible].resize(shape.size());
        storage[kMoreVisible].back() = 1;
        strides[kMoreVisible] = storage[kMoreVisible];
    }
    return {shape, std::span(strides).first(operands)};
}

unsigned rolesOf(const Normalization &n) {
    unsigned roles = 0;
    for (int role = 0; role < kRoles; ++role) roles |= n.tensors[role] != nullptr ? 1U << role : 0;
    return roles;
}

bool hasDenseRows(const Normalization &n, const Loop &along) {
    if (along.rank() != 1) return along.rank() == 0;
    for (int role = 0; role < kRoles; ++role) {
        if (n.tensors[role] != nullptr && !isPerRow(role) && along.dims()[0].strides[role] != 1) return false;
    }
    return true;
}

Plan<Args> planRows(const Device &device, const Normalization &n, int64_t width) {
    const Tensor &y = *n.tensors[kY];
    return planOn(device, Rows{.kind = n.kind,
                               .epsilon = n.epsilon,
                               .dtype = y.dtype,
                               .weightDtype = n.tensors[kWeight] != nullptr ? n.tensors[kWeight]->dtype : y.dtype,
                               .roles = rolesOf(n),
                               .width = width,
                               .firstVisible = n.causal ? width - y.shape[y.rank() - 2] + 1 : width,
                               .causal = n.causal,
                               .loop = loopAcrossRows(n, kRowOperands)});
}

std::optional<Columns> findColumns(const Normalization &n, const Loop &along) {
    // Fewer columns leave lanes idle, and longer ones fall out of the cache between passes. A transpose serves both.
    constexpr int64_t kFewestColumns = 16;
    constexpr int64_t kLongestColumn = 4096;
    const bool isSoftmax = n.kind == Kind::kSoftmax || n.kind == Kind::kLogSoftmax;
    if (!isSoftmax || n.causal || along.rank() != 1 || along.count() > kLongestColumn) return {};
    Loop batches = loopAcrossRows(n, 2);
    const Loop::Dim side = batches.take(0);
    if (side.strides[kY] != 1 || side.strides[kX] != 1 || side.extent < kFewestColumns) return {};
    return Columns{n.kind, n.epsilon, n.tensors[kY]->dtype, along.dims()[0], side.extent, batches};
}

// Gives each tensor whose rows are not dense a stand-in whose rows are, and copies between the two.
Plan<Args> planStaged(const Device &device, const Normalization &n, int64_t width) {
    const Axes axes(n);
    const Dims denseRow = denseStrides(axes.along(n.tensors[kY]->shape));
    PlanBuilder<Args> plan(device);
    Normalization staged = n;
    std::array<Buffer, kRoles> given{};
    std::array<Buffer, kRoles> standIns{};
    std::vector<Location> locations(kRoles);
    for (int role = 0; role < kRoles; ++role) {
        const Tensor *tensor = n.tensors[role];
        if (tensor == nullptr) continue;
        Buffer &standIn = standIns[role];
        standIn = given[role] = plan.argument(plan.args.of[role], *tensor);
        if (!isPerRow(role) && !std::ranges::equal(axes.along(tensor->strides, role), denseRow)) {
            const bool usesY = role == kX && n.tensors[kAddend] == nullptr; // An addend might be in y's buffer.
            standIn = usesY ? standIns[kY] : plan.temporaryLike(*tensor);
            if (!usesY && !isSharedByRows(role)) standIn = standIn.with(axes.withDenseRows(*tensor));
            if (!isOutput(role)) plan.copy(standIn, given[role]);
        }
        staged.tensors[role] = &standIn;
        locations[role] = standIn.location;
    }
    plan.addStep(planRows(device, staged, width), locations, [locations](const Frame &frame) {
        Args args(nullptr, nullptr);
        for (int role = 0; role < kRoles; ++role) args.of[role] = frame[locations[role]];
        return args;
    });
    for (const Role role : {kY, kSide}) {
        if (standIns[role] != given[role]) plan.copy(given[role], standIns[role]);
    }
    return plan.finish();
}

// Rows without elements still have a deviation, of 0 / 0.
Plan<Args> planEmpty(const Device &device, const Tensor *deviation) {
    if (deviation == nullptr) return {};
    return {.run = [fill = copy::planFill(device, *deviation)](const Args &args, Context context) {
        constexpr uint64_t kNanInEveryFloatType = ~uint64_t{0};
        fill.run({args.of[kDeviation], kNanInEveryFloatType}, context);
    }};
}

} // namespace

Plan<Args> plan(const Device &device, const Normalization &normalization) {
    if (normalization.tensors[kY]->empty()) return planEmpty(device, normalization.tensors[kDeviation]);
    const Loop along = loopAlongRow(normalization);
    if (hasDenseRows(normalization, along)) return planRows(device, normalization, along.count());
    if (const auto columns = findColumns(normalization, along)) return planOn(device, *columns);
    return planStaged(device, normalization, along.count());
}

Plan<Args> planAlongAxis(const Device &device, Kind kind, Named output, Named input, const char *axisName, int axis) {
    requireDtype(input, kFloats);
    requireAlike(input, {output});
    Normalization normalization(kind, *output.tensor, *input.tensor);
    normalization.firstAxis = resolveAxis(axisName, axis, input);
    normalization.endAxis = std::min(normalization.firstAxis + 1, input.tensor->rank());
    return plan(device, normalization);
}

void requireEpsilon(const char *name, float epsilon) {
    REQUIRE(epsilon >= 0, kBadParam, "{} is {}; need 0 or more", name, epsilon);
}

void requireRmsWeight(Named weight, Named x) {
    const Dtype dtype = x.tensor->dtype;
    requireDtype(weight, sizeOf(dtype) == 2 ? DtypeSet{kF16, kBF16, kF32} : DtypeSet{dtype});
    requireShape(weight, DimsView(x.tensor->shape).last(1), x);
}

} // namespace infini::norm
