#include "infiniop/composite/conv/nvidia/cudnn.h"

#include "common/immortal.h"
#include "common/log.h"
#include "common/nvidia/context.h"
#include "common/nvidia/libraries.h"
#include "infiniop/composite/conv/nvidia/cudnn_api.h"
#include "infiniop/core/memo.h"
#include "infiniop/core/views.h"
#include "infiniop/devices/nvidia/cuda/divisor.h"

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

// A descriptor of cuDNN's graph interface. The older interface would search for a kernel again in each run.
class Descriptor {
public:
    Descriptor(const Library &api, int kind) : api_(&api), object_(nullptr, api.descriptorDestroy) {
        Object object = nullptr;
        api.check(api.descriptorCreate(kind, &object), "make a descriptor");
        object_.reset(object);
    }

    Object get() const { return object_.get(); }

    template <class T> Descriptor &&set(int attribute, int type, T value) && {
        return std::move(*this).setAll(attribute, type, std::span<const T>(&value, 1));
    }
    template <class T> Descriptor &&setAll(int attribute, int type, std::span<const T> values) && {
        api_->check(api_->descriptorSet(get(), attribute, type, std::ssize(values), values.data()), "take the problem");
        return std::move(*this);
    }
    Descriptor finalized() && {
        api_->check(api_->descriptorFinalize(get()), "take the problem");
        return std::move(*this);
    }

    // Returns the part of `values` that it filled.
    template <class T> std::span<T> read(int attribute, int type, std::span<T> values) const {
        int64_t count = 0;
        api_->check(api_->descriptorGet(get(), attribute, type, std::ssize(values), &count, values.data()),
                    "describe an engine");
        return values.first(std::min<size_t>(count, values.size()));
    }

private:
    const Library *api_;
    std::unique_ptr<void, int (*)(Object)> object_;
};

constexpr std::array<int64_t, 3> kTensorIds{'y', 'x', 'w'};

// One that is dense in that order. cuDNN wants at least two spatial axes.
Descriptor describeTensor(const Library &api, const Tensor &tensor, int64_t id) {
    Dims shape = tensor.shape;
    if (shape.size() == 3) shape.insert(shape.begin() + 2, 1);
    Dims strides(shape.size());
    const bool last = wantsChannelsLast(tensor.dtype);
    int64_t stride = last ? shape[1] : 1;
    for (size_t d = shape.size() - 1; d > 1; stride *= shape[d--]) strides[d] = stride;
    strides[1] = last ? 1 : stride;
    strides[0] = last ? stride : stride * shape[1];
    const int type = tensor.dtype == kF32 ? kDataF32 : (tensor.dtype == kF16 ? kDataF16 : kDataBF16);
    return Descriptor(api, kTensor)
        .set(kTensorType, kOfDataType, type)
        .setAll(kTensorShape, kOfInt64, DimsView(shape))
        .setAll(kTensorStrides, kOfInt64, DimsView(strides))
        .set(kTensorId, kOfInt64, id)
        .set(kTensorAlignment, kOfInt64, int64_t{kPackBytes})
        .finalized();
}

Descriptor describeWindows(const Library &api, std::vector<gathering::Sliding> windows) {
    if (windows.size() == 1) windows.insert(windows.begin(), {1, 1, 0});
    Dims paddings, steps, dilations;
    for (const gathering::Sliding &window : windows) {
        paddings.push_back(window.padding);
        steps.push_back(window.step);
        dilations.push_back(window.dilation);
    }
    return Descriptor(api, kConvolution)
        .set(kComputeType, kOfDataType, int{kDataF32})
        .set(kMode, kOfConvolutionMode, int{kCrossCorrelation})
        .set(kSpatialAxes, kOfInt64, static_cast<int64_t>(windows.size()))
        .setAll(kPaddingsBefore, kOfInt64, DimsView(paddings))
        .setAll(kPaddingsAfter, kOfInt64, DimsView(paddings))
        .setAll(kFilterStrides, kOfInt64, DimsView(steps))
        .setAll(kDilations, kOfInt64, DimsView(dilations))
        .finalized();
}

// Whether it needs no compiler, and sums the products as they are: in F32, in a fixed order, and with no transform.
bool isPlainEngine(const Library &api, const Descriptor &config, Dtype dtype) {
    const Descriptor engine(api, kEngine);
    Object object = engine.get();
    config.read(kConfigEngine, kOfDescriptor, std::span(&object, 1));
    std::array<int, 16> notes{};
    if (std::ranges::count(engine.read<int>(kBehaviourNotes, kOfBehaviourNote, notes), kCompilesAtRunTime) > 0)
        return false;
    return std::ranges::all_of(engine.read<int>(kNumericalNotes, kOfNumericalNote, notes), [&](int note) {
        return note == kPropagatesNaN || (note == kUsesTensorCores && isHalf(dtype)); // For F32 they would mean TF32.
    });
}

class Description {
public:
    // Throws if cuDNN refuses the problem. With a bias, y will hold it already.
    Description(const Library &api, const Convolution &problem)
        : api_(api), y_(describeTensor(api, problem.y, kTensorIds[0])),
          x_(describeTensor(api, problem.x, kTensorIds[1])), w_(describeTensor(api, problem.w, kTensorIds[2])),
          windows_(describeWindows(api, problem.windows)),
          operation_(describeOperation(problem.transposed, problem.bias ? 1 : 0)),
          graph_(Descriptor(api, kOperationGraph)
                     .set(kGraphOperations, kOfDescriptor, operation_.get())
                     .set(kGraphHandle, kOfHandle, api.handle)
                     .finalized()),
          plan_(choosePlan(problem.y.dtype)) {
        int64_t bytes = 0;
        plan_.read(kPlanWorkspace, kOfInt64, std::span(&bytes, 1));
        workspace = bytes;
    }

    void run(const Args &args, Context context) const {
        const std::array<const void *, 3> pointers{args.y, args.x, args.w};
        const Descriptor pack = Descriptor(api_, kVariantPack)
                                    .setAll<int64_t>(kPackIds, kOfInt64, kTensorIds)
                                    .setAll<const void *>(kPackPointers, kOfPointer, pointers)
                                    .set(kPackWorkspace, kOfPointer, context.workspace)
                                    .finalized();
        const std::lock_guard lock(api_.mutex);
        api_.check(api_.setStream(api_.handle, static_cast<cuda::Stream>(context.stream)), "use the stream");
        api_.check(api_.execute(api_.handle, plan_.get(), pack.get()), "convolve");
    }

    size_t workspace = 0;

private:
    // A transposed convolution is the gradient of an ordinary one's input. The channels tell cuDNN the groups.
    Descriptor describeOperation(bool transposed, float beta) const {
        return Descriptor(api_, transposed ? kBackwardData : kForward)
            .set(transposed ? kBackwardDx : kForwardY, kOfDescriptor, y_.get())
            .set(transposed ? kBackwardDy : kForwardX, kOfDescriptor, x_.get())
            .set(transposed ? kBackwardW : kForwardW, kOfDescriptor, w_.get())
            .set(transposed ? kBackwardConvolution : kForwardConvolution, kOfDescriptor, windows_.get())
            .set(transposed ? kBackwardAlpha : kForwardAlpha, kOfFloat, 1.0F)
            .set(transposed ? kBackwardBeta : kForwardBeta, kOfFloat, beta)
            .finalized();
    }

    Descriptor choosePlan(Dtype dtype) {
        constexpr int kMostCandidates = 32;
        const Descriptor heuristics = Descriptor(api_, kHeuristics)
                                          .set(kHeuristicsGraph, kOfDescriptor, graph_.get())
                                          .set(kHeuristicsMode, kOfHeuristicsMode, int{kInstantHeuristics})
                                          .finalized();
        std::array<Object, kMostCandidates> objects{};
        for (Object &object : objects) object = configs_.emplace_back(api_, kEngineConfig).get();
        const size_t found = heuristics.read<Object>(kHeuristicsResults, kOfDescriptor, objects).size();
        for (const Descriptor &config : std::span(configs_).first(found)) {
            if (!isPlainEngine(api_, config, dtype)) continue;
            Descriptor plan = Descriptor(api_, kExecutionPlan)
                                  .set(kPlanHandle, kOfHandle, api_.handle)
                                  .set(kPlanConfig, kOfDescriptor, config.get());
            if (api_.descriptorFinalize(plan.get()) == 0) return plan;
        }
        throw Error(kInternal, "cuDNN has no exact engine for the problem");
    }

    const Library &api_;
    Descriptor y_, x_, w_, windows_, operation_, graph_;
    std::vector<Descriptor> configs_;
    Descriptor plan_;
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
    if (!library) return nullptr;
    try {
        const std::lock_guard lock(library->mutex);
        return std::make_shared<Description>(*library, problem);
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
