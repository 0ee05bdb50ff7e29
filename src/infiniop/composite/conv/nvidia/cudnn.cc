#include "infiniop/composite/conv/nvidia/cudnn.h"

#include "common/immortal.h"
#include "common/log.h"
#include "common/nvidia/context.h"
#include "common/nvidia/libraries.h"
#include "infiniop/composite/conv/nvidia/cudnn_api.h"
#include "infiniop/core/memo.h"
#include "infiniop/core/views.h"

#include <bit>

namespace infini::conv {
namespace {

using namespace cudnn;

// cuDNN on one device, for the life of the process.
struct Library {
    // The device's context is current.
    Library() {
        const SharedLibrary library =
            nvidia::openToolkitLibrary({"cudnn", "cudnn", "install the nvidia-cudnn wheel, or set CUDA_HOME", 9});
        INFINI_CUDNN_FUNCTIONS(INFINI_BIND_FUNCTION)
        library.bind(getErrorString, "cudnnGetErrorString");
        check(create(&handle), "start");
    }

    void check(int status, const char *action) const {
        REQUIRE(status == 0, kInternal, "cuDNN cannot {}: {}", action, getErrorString(status));
    }

    INFINI_CUDNN_FUNCTIONS(INFINI_DECLARE_FUNCTION)
    const char *(*getErrorString)(int) = nullptr;
    Object handle = nullptr;
    mutable std::mutex mutex; // The handle holds the stream, so it serves one launch at a time.
};

// Null if it cannot be used. That is found out once.
std::shared_ptr<const Library> libraryOf(int ordinal) {
    static auto &libraries = immortal<Memo<int, Library>>(std::numeric_limits<size_t>::max());
    return libraries.get(ordinal, []() -> std::shared_ptr<Library> {
        try {
            return std::make_shared<Library>();
        } catch (const Error &error) {
            log("convolving without cuDNN: {}", error.what());
            return nullptr;
        }
    });
}

// Tensor cores take 16-bit tensors with the channels last. Given another order, cuDNN transposes them itself, and may
// round the sums before it adds what y holds.
bool wantsChannelsLast(Dtype dtype) { return isHalf(dtype); }

// The same memory, with its dimensions in the order that cuDNN is to find dense.
Tensor inMemoryOrder(const Tensor &tensor) {
    return wantsChannelsLast(tensor.dtype) ? withAxisLast(tensor, 1) : tensor;
}

// A tensor that is dense in that order, in cuDNN's terms: channels first, and at least two spatial axes.
struct Dense {
    explicit Dense(const Tensor &tensor) : shape(tensor.shape.begin(), tensor.shape.end()) {
        if (shape.size() == 3) shape.insert(shape.begin() + 2, 1);
        strides.resize(shape.size());
        const bool last = wantsChannelsLast(tensor.dtype);
        int stride = last ? shape[1] : 1;
        for (size_t d = shape.size() - 1; d > 1; stride *= shape[d--]) strides[d] = stride;
        strides[1] = last ? 1 : stride;
        strides[0] = last ? stride : stride * shape[1];
    }

    int rank() const { return static_cast<int>(shape.size()); }
    std::vector<int> shape, strides;
};

class Description {
public:
    // Throws if cuDNN refuses the problem.
    Description(const Library &library, const Convolution &problem)
        : api_(library), x_(make(api_.tensorCreate, api_.tensorDestroy)),
          y_(make(api_.tensorCreate, api_.tensorDestroy)), w_(make(api_.filterCreate, api_.filterDestroy)),
          convolution_(make(api_.convolutionCreate, api_.convolutionDestroy)), beta_(problem.bias ? 1 : 0),
          transposed_(problem.transposed) {
        const Dtype dtype = problem.y.dtype;
        const int type = dtype == kF32 ? kDataF32 : (dtype == kF16 ? kDataF16 : kDataBF16);
        const Dense x(problem.x);
        const Dense y(problem.y);
        const Dense w(problem.w);
        const size_t added = problem.windows.size() == 1 ? 1 : 0;
        std::vector<int> padding(added, 0);
        std::vector<int> steps(added, 1);
        std::vector<int> dilations(added, 1);
        for (const gathering::Sliding &window : problem.windows) {
            padding.push_back(static_cast<int>(window.padding));
            steps.push_back(static_cast<int>(window.step));
            dilations.push_back(static_cast<int>(window.dilation));
        }
        const auto take = [&](int status) { api_.check(status, "take the problem"); };
        take(api_.tensorSet(x_.get(), type, x.rank(), x.shape.data(), x.strides.data()));
        take(api_.tensorSet(y_.get(), type, y.rank(), y.shape.data(), y.strides.data()));
        take(api_.filterSet(w_.get(), type, wantsChannelsLast(dtype) ? kChannelsLast : kChannelsFirst, w.rank(),
                            w.shape.data()));
        take(api_.convolutionSet(convolution_.get(), x.rank() - 2, padding.data(), steps.data(), dilations.data(),
                                 kCrossCorrelation, kDataF32));
        // For F32, tensor cores would mean TF32.
        take(api_.convolutionSetMath(convolution_.get(), isHalf(dtype) ? kTensorCores : kNoTensorCores));
        take(api_.convolutionSetGroups(convolution_.get(), static_cast<int>(problem.groups)));
        const std::lock_guard lock(api_.mutex);
        take(transposed_ ? api_.transposedWorkspaceSize(api_.handle, w_.get(), x_.get(), convolution_.get(), y_.get(),
                                                        kTransposedGemm, &workspace)
                         : api_.workspaceSize(api_.handle, x_.get(), w_.get(), convolution_.get(), y_.get(),
                                              kImplicitGemm, &workspace));
    }

    // With a bias, y holds it already.
    void run(const Args &args, Context context) const {
        const float alpha = 1;
        const std::lock_guard lock(api_.mutex);
        api_.check(api_.setStream(api_.handle, static_cast<cuda::Stream>(context.stream)), "use the stream");
        // A transposed convolution is the gradient of an ordinary one's input.
        api_.check(transposed_
                       ? api_.convolveTransposed(api_.handle, &alpha, w_.get(), args.w, x_.get(), args.x,
                                                 convolution_.get(), kTransposedGemm, context.workspace, workspace,
                                                 &beta_, y_.get(), args.y)
                       : api_.convolve(api_.handle, &alpha, x_.get(), args.x, w_.get(), args.w, convolution_.get(),
                                       kImplicitGemm, context.workspace, workspace, &beta_, y_.get(), args.y),
                   "convolve");
    }

    size_t workspace = 0;

private:
    using Owned = std::unique_ptr<void, int (*)(Object)>;

    Owned make(int (*create)(Object *), int (*destroy)(Object)) const {
        Object object = nullptr;
        api_.check(create(&object), "make a descriptor");
        return {object, destroy};
    }

    const Library &api_;
    Owned x_, y_, w_, convolution_;
    float beta_;
    bool transposed_;
};

bool suitsCudnn(const Convolution &problem) {
    constexpr int64_t kMost = std::numeric_limits<int>::max() / 4;
    // It pads other counts of 16-bit channels in a copy of its own, which would round twice too.
    constexpr int64_t kChannelsInPack = 8;
    // So may its GEMM for filters of one tap, before the bias.
    const bool isPoint =
        std::ranges::all_of(problem.windows, [](const gathering::Sliding &window) { return window.size == 1; });
    // And so do its kernels for groups, but for those made for 4, 8, 16 or 32 channels in and out.
    const int64_t each = problem.w.shape[1];
    const bool hasOwnKernel = problem.w.shape[0] == problem.groups * each && each >= 4 && each <= 32 &&
                              std::has_single_bit(static_cast<uint64_t>(each));
    const bool roundsTwice = problem.bias && (isPoint || (problem.groups > 1 && !hasOwnKernel));
    return (!isHalf(problem.y.dtype) || (problem.y.shape[1] % kChannelsInPack == 0 && !roundsTwice)) &&
           std::max({problem.x.elements(), problem.y.elements(), problem.w.elements()}) <= kMost &&
           std::ranges::all_of(problem.windows, [&](const gathering::Sliding &window) {
               return std::max({window.step, window.padding, window.dilation}) <= kMost;
           });
}

std::shared_ptr<const Description> describe(const nvidia::Device &device, const Convolution &problem) {
    const cuda::ScopedContext current(device.context);
    const cuda::RelaxedCapture relaxed;
    const std::shared_ptr<const Library> library = libraryOf(device.id);
    try {
        return library ? std::make_shared<Description>(*library, problem) : nullptr;
    } catch (const Error &error) {
        log("convolving without cuDNN: {}", error.what());
        return nullptr;
    }
}

} // namespace

std::optional<Plan<Args>> planCudnn(const nvidia::Device &device, const Convolution &problem) {
    if (!suitsCudnn(problem)) return {};
    PlanBuilder<Args> plan(device);
    const auto input = [&](const void *const &pointer, const Tensor &tensor) {
        const Buffer ordered = plan.argument(pointer, inMemoryOrder(tensor));
        return plan.stageInput(ordered, ordered.isDense());
    };
    const Buffer x = input(plan.args.x, problem.x);
    const Buffer w = input(plan.args.w, problem.w);
    const Buffer ordered = plan.argument(plan.args.y, inMemoryOrder(problem.y));
    const Buffer y = plan.stageOutput(ordered, ordered.isDense());
    if (problem.bias) plan.copy(y, plan.argument(plan.args.bias, inMemoryOrder(broadcastBias(problem))));

    const auto description = device.offline ? nullptr : describe(device, problem);
    if (description) {
        const auto convolve = [description, gpu = device.context](const Args &dense, Context context) {
            const cuda::ScopedContext current(gpu);
            description->run(dense, context);
        };
        plan.add(Plan<Args>{description->workspace, convolve}, y, x, w);
    }
    // An offline device compiles the copies too, for the one that will run them.
    Plan<Args> finished = plan.finish();
    return description ? std::optional(std::move(finished)) : std::nullopt;
}

} // namespace infini::conv
