#include "common/immortal.h"
#include "common/nvidia/context.h"
#include "common/nvidia/libraries.h"
#include "infiniop/core/memo.h"
#include "infiniop/devices/nvidia/ahead.h"
#include "infiniop/devices/nvidia/slots.h"
#include "infiniop/gemm/dense/nvidia/cublaslt_api.h"
#include "infiniop/gemm/dense/nvidia/plans.h"

#include <cmath>
#include <numeric>
#include <optional>

namespace infini::gemm {
namespace {

using namespace cublaslt;

struct Api {
    Api() {
        const SharedLibrary library = nvidia::openToolkitLibrary(
            {"cublasLt", "cublas", "install the CUDA toolkit or the nvidia-cublas wheel, or set CUDA_HOME"});
        INFINI_CUBLASLT_FUNCTIONS(INFINI_BIND_FUNCTION)
        library.bind(getStatusString, "cublasLtGetStatusString");
    }

    INFINI_CUBLASLT_FUNCTIONS(INFINI_DECLARE_FUNCTION)
    const char *(*getStatusString)(int) = nullptr;
};

const Api &api() {
    static const Api &instance = immortal<Api>();
    return instance;
}

void check(int status, const char *action) {
    REQUIRE(status == 0, kInternal, "cuBLASLt cannot {}: {}", action, api().getStatusString(status));
}

using Owned = std::unique_ptr<void, int (*)(Object)>;

template <class... Values>
Owned make(int (*create)(Object *, Values...), int (*destroy)(Object), std::type_identity_t<Values>... values) {
    Object object = nullptr;
    check(create(&object, values...), "describe the product");
    return {object, destroy};
}

template <class Value>
void set(int (*setter)(Object, int, const void *, size_t), Object object, int attribute, Value value) {
    check(setter(object, attribute, &value, sizeof(value)), "describe the product");
}

// One for each device, never destroyed. Its context is current.
Object handleOf(int ordinal) {
    static auto &handles = immortal<Memo<int, Object>>(std::numeric_limits<size_t>::max());
    return *handles.get(ordinal, [] {
        auto handle = std::make_shared<Object>();
        check(api().create(handle.get()), "start");
        return handle;
    });
}

constexpr int64_t kFastAlignment = 16;

int typeOf(Dtype dtype) {
    if (isHalf(dtype)) return dtype == kF16 ? kRealF16 : kRealBF16;
    return dtype == kF64 ? kRealF64 : kRealF32;
}

// A product in cuBLASLt's terms. That is column-major, so it computes the transpose: its first operand is b.
class Description {
public:
    Description(int ordinal, const Problem &p, bool hasBias)
        : p_(p), hasBias_(hasBias), handle_(handleOf(ordinal)), a_(layoutOf(p.a, p.m, p.k)),
          b_(layoutOf(p.b, p.k, p.n)), c_(layoutOf(p.c, p.m, p.n)) {}

    // Takes over 100 microseconds.
    Heuristic search(int64_t pointerAlignment, size_t workspaceLimit) const {
        const Owned preference = make(api().preferenceCreate, api().preferenceDestroy);
        set(api().preferenceSet, preference.get(), kMaxWorkspaceBytes, uint64_t{workspaceLimit});
        set(api().preferenceSet, preference.get(), kReductionSchemes, uint32_t{kReduceInComputeType});
        const auto promise = [&](int attribute, const Matrix &matrix) {
            const int64_t steps = std::gcd(matrix.pitch, matrix.batchStride) * sizeOf(p_.dtype);
            set(api().preferenceSet, preference.get(), attribute,
                static_cast<uint32_t>(std::gcd(pointerAlignment, steps)));
        };
        promise(kAlignmentOfFirst, p_.b);
        promise(kAlignmentOfSecond, p_.a);
        promise(kAlignmentOfAddend, p_.c);
        promise(kAlignmentOfResult, p_.c);

        Heuristic choice{};
        int found = 0;
        Operation operation;
        describe(operation, anyAddress(pointerAlignment));
        const int status = api().getHeuristic(handle_, &operation, b_.get(), a_.get(), c_.get(), c_.get(),
                                              preference.get(), 1, &choice, &found);
        REQUIRE(status == 0 && found > 0, kBadShape, "cuBLASLt has no kernel for {} products of {} x {} x {} in {}: {}",
                p_.batches, p_.m, p_.k, p_.n, p_.dtype, api().getStatusString(status));
        return choice;
    }

    // The choice that was made for a similar product, if it serves this one too.
    std::optional<Heuristic> adopt(const Heuristic &other) const {
        Heuristic choice{};
        Operation operation;
        describe(operation, anyAddress(kFastAlignment));
        if (api().checkAlgorithm(handle_, &operation, b_.get(), a_.get(), c_.get(), c_.get(), &other.algorithm,
                                 &choice) != 0)
            return {};
        choice.algorithm = other.algorithm;
        choice.workspaceBytes = std::max(choice.workspaceBytes, other.workspaceBytes);
        return choice;
    }

    void run(const Heuristic &choice, const Args &args, const void *bias, Context context) const {
        Operation operation;
        describe(operation, bias);
        // With a beta of exactly 1, cuBLASLt may round the product to 16 bits before it adds c.
        const float narrow[] = {args.alpha,
                                args.beta == 1 && isHalf(p_.dtype) ? std::nextafter(1.0F, 0.0F) : args.beta};
        const double wide[] = {args.alpha, args.beta};
        const auto scale = [&](int i) { return p_.dtype == kF64 ? static_cast<const void *>(&wide[i]) : &narrow[i]; };
        check(api().matmul(handle_, &operation, scale(0), args.b, b_.get(), args.a, a_.get(), scale(1), args.c,
                           c_.get(), args.c, c_.get(), &choice.algorithm, context.workspace, choice.workspaceBytes,
                           static_cast<cuda::Stream>(context.stream)),
              "multiply");
    }

private:
    // A search learns the alignment of the bias from its address.
    static const void *anyAddress(int64_t alignment) {
        alignas(2 * kFastAlignment) static const char kBytes[2 * kFastAlignment] = {};
        return kBytes + alignment;
    }

    // It holds the address of the bias, so each run has its own.
    void describe(Operation &operation, const void *bias) const {
        check(api().operationInit(&operation, sizeof(operation), p_.dtype == kF64 ? kComputeF64 : kComputeF32,
                                  typeOf(computeTypeOf(p_.dtype))),
              "describe the product");
        set(api().operationSet, &operation, kTransposeFirst, p_.b.rowMajor ? kAsStored : kTransposed);
        set(api().operationSet, &operation, kTransposeSecond, p_.a.rowMajor ? kAsStored : kTransposed);
        if (!hasBias_) return;
        set(api().operationSet, &operation, kEpilogue, kAddBias);
        set(api().operationSet, &operation, kBiasPointer, bias);
    }

    Owned layoutOf(const Matrix &matrix, int64_t rows, int64_t columns) const {
        Owned layout = make(api().layoutCreate, api().layoutDestroy, typeOf(p_.dtype), matrix.rowMajor ? columns : rows,
                            matrix.rowMajor ? rows : columns, matrix.pitch);
        if (p_.batches > 1) {
            set(api().layoutSet, layout.get(), kBatchCount, static_cast<int32_t>(p_.batches));
            set(api().layoutSet, layout.get(), kBatchStride, matrix.batchStride);
        }
        return layout;
    }

    Problem p_;
    bool hasBias_;
    Object handle_;
    Owned a_, b_, c_;
};

using Key = std::tuple<Problem, bool, int>; // With whether it has a bias, and the device.

// Whether a run's pointers are aligned is known only then.
struct Choices {
    Heuristic aligned, misaligned;
};

Choices search(const nvidia::Device &device, const Description &description, Dtype dtype) {
    const size_t workspaceLimit = size_t{device.traits.architecture >= 90 ? 32U : 4U} << 20; // As NVIDIA advises.
    const Heuristic aligned = description.search(kFastAlignment, workspaceLimit);
    return {aligned, description.search(sizeOf(dtype), aligned.workspaceBytes)};
}

// A linear layer sees a new row count at almost every step. Counts that fill the same tiles share one search.
Choices choose(const nvidia::Device &device, const Description &description, const Problem &problem, bool hasBias) {
    if (problem.batches == 1 && problem.a.rowMajor && problem.m > 8) {
        Problem rounded = problem;
        rounded.m = roundUp(problem.m, problem.m <= 64 ? 8 : (problem.m <= 512 ? 32 : 64));
        static auto &searches = immortal<Memo<Key, Choices>>(4096);
        const auto shared = searches.get({rounded, hasBias, device.id}, [&] {
            return std::make_shared<Choices>(search(device, Description(device.id, rounded, hasBias), problem.dtype));
        });
        const auto aligned = description.adopt(shared->aligned);
        const auto misaligned = description.adopt(shared->misaligned);
        if (aligned && misaligned) return {*aligned, *misaligned};
    }
    return search(device, description, problem.dtype);
}

struct Prepared {
    Prepared(const nvidia::Device &device, const Problem &problem, bool hasBias)
        : description(device.id, problem, hasBias), choices(choose(device, description, problem, hasBias)) {}

    Description description;
    Choices choices;
};

Plan<BiasedArgs> planProduct(const nvidia::Device &device, const Problem &problem, bool hasBias) {
    const int64_t longest = std::max({problem.batches, problem.m, problem.n, problem.k});
    REQUIRE(longest <= std::numeric_limits<int32_t>::max(), kBadShape, "an extent is {}; cuBLASLt takes less than 2^31",
            longest);
    if (device.offline) {
        nvidia::prepareAhead(device, "cuBLASLt", api);
        return {};
    }

    static auto &problems = immortal<Memo<Key, Prepared>>(4096);
    const auto prepared = problems.get({problem, hasBias, device.id}, [&] {
        const cuda::ScopedContext current(device.context);
        const cuda::RelaxedCapture relaxed;
        return std::make_shared<Prepared>(device, problem, hasBias);
    });
    const Choices &choices = prepared->choices;
    return {std::max(choices.aligned.workspaceBytes, choices.misaligned.workspaceBytes),
            [prepared, gpu = device.context](const BiasedArgs &args, Context context) {
                const bool aligned = nvidia::startPacks(args.product.a, args.product.b, args.product.c, args.bias);
                const cuda::ScopedContext current(gpu);
                prepared->description.run(aligned ? prepared->choices.aligned : prepared->choices.misaligned,
                                          args.product, args.bias, context);
            }};
}

} // namespace

Plan<Args> planCublasLt(const nvidia::Device &device, const Problem &problem) {
    const Plan<BiasedArgs> plan = planProduct(device, problem, false);
    return {plan.workspace, [run = plan.run](const Args &args, Context context) { run({args, nullptr}, context); }};
}

Plan<BiasedArgs> planCublasLtWithBias(const nvidia::Device &device, const Problem &problem) {
    return planProduct(device, problem, true);
}

} // namespace infini::gemm
