#include "infiniop/composite/conv/cpu/implicit_gemm.h"

#include "infiniop/composite/conv/cpu/kernels.h"
#include "infiniop/core/images.h"
#include "infiniop/devices/cpu/parallel.h"

#include <cstring>
#include <numeric>
#include <utility>

namespace infini::conv {
namespace {

// A task packs a block of filters, which then stays in its core's cache, and multiplies a range of pixels by it. So
// threads never wait for each other, and the result does not depend on how many there are.
class ImplicitGemmPlan {
public:
    ImplicitGemmPlan(const cpu::Device &device, const Convolution &p)
        : kernels_(kernelsFor(device.isa, p.y.dtype)), elementBytes_(sizeOf(p.y.dtype)), hasBias_(p.bias),
          usesAmx_(p.y.dtype == kBF16 && cpu::mayUseAmx()), pixels_(p.y.elements() / p.y.shape[1]),
          blockPixels_(usesAmx_ ? 2 * cpu::AmxTiles::kSide : 8 * kernels_.tilePixels) {
        gemm_.channels = p.x.shape[1];
        gemm_.filters = p.y.shape[1];
        gemm_.taps = product(DimsView(p.w.shape).subspan(2));
        gemm_.xBytes = p.x.denseBytes();
        gemm_.hasTapsLast = !isDenseWithChannelsLast(p.w);
        gemm_.steps = roundUp(ceilDiv(filterBytes(), kStepBytes), usesAmx_ ? cpu::AmxTiles::kSide : 1);
        // An odd number of cache lines, so that the lines of a tile do not compete for a set.
        gemm_.linePitch = ((ceilDiv(gemm_.steps * kStepBytes, 64) + 1) | 1) * 64;
        readsInPlace_ = gemm_.taps == 1 && gemm_.steps * kStepBytes == filterBytes();
        for (int d = 2; d < p.y.rank(); ++d) {
            const gathering::Sliding &window = p.windows[d - 2];
            gemm_.axes.end()[d - p.y.rank()] = {window, p.x.shape[d], p.y.shape[d]};
            readsInPlace_ = readsInPlace_ && window.step == 1 && window.padding == 0 && p.x.shape[d] == p.y.shape[d];
        }
        // AMX needs evenly spaced lines, and a few channels are not worth a loop.
        constexpr int64_t kShortestSegment = 64;
        const int64_t tapBytes = gemm_.channels * elementBytes_;
        listsTaps_ = !usesAmx_ && !readsInPlace_ && tapBytes % kStepBytes == 0 && tapBytes >= kShortestSegment;
        gemm_.segmentSteps = listsTaps_ ? tapBytes / kStepBytes : gemm_.steps;
        chooseTasks();
        layout_.reserve(width_ * (gemm_.steps + 1), kStepBytes);
        lines_ = layout_.reserve(blockPixels_, gemm_.linePitch);
        segments_ = layout_.reserve(blockPixels_ * (listsTaps_ ? gemm_.taps : 1), sizeof(void *));
        acc_ = layout_.reserve(blockPixels_ * kernels_.panelWidth, sizeof(float));
    }

    size_t workspace() const { return layout_.size() * work_.maxThreads; }

    void operator()(const Args &args, Context context) const {
        cpu::parallelFor(work_, [&](int64_t begin, int64_t end, int thread) {
            const Context scratch = context.from(thread * layout_.size());
            for (int64_t task = begin; task < end; ++task) {
                const int64_t top = task / across_ * height_, left = task % across_ * width_;
                const int64_t right = std::min(left + width_, gemm_.filters);
                pack(args, scratch, left, right);
                multiply(args, scratch, top, std::min(top + height_, pixels_), left, right);
            }
        });
    }

private:
    int64_t filterBytes() const { return gemm_.channels * gemm_.taps * elementBytes_; }

    // Each range of pixels packs the filters again, and each block of filters gathers the pixels again. Takes the
    // division that ends soonest.
    void chooseTasks() {
        constexpr int64_t kBlockBytes = 384 << 10;
        constexpr double kStepsPerThread = 1 << 18;
        // What those cost, in multiplications.
        const int64_t packing = usesAmx_ ? 128 : 32, gathering = packing / 8;
        const double steps = static_cast<double>(pixels_ * gemm_.filters) * static_cast<double>(gemm_.steps);
        const int threads = cpu::threadsFor({static_cast<int64_t>(std::min(steps / kStepsPerThread, 1e6))});
        const int64_t panels = ceilDiv(gemm_.filters, kernels_.panelWidth);
        const int64_t fitting = std::max<int64_t>(kBlockBytes / (gemm_.steps * kStepBytes * kernels_.panelWidth), 1);
        const int64_t fewestAcross = ceilDiv(panels, fitting);
        double best = std::numeric_limits<double>::infinity();
        for (int64_t across = fewestAcross; across < fewestAcross + threads && across <= panels; ++across) {
            const int64_t width = ceilDiv(panels, across) * kernels_.panelWidth, blocks = ceilDiv(gemm_.filters, width);
            // One round of threads, or whole rounds.
            for (const int64_t down : {std::max<int64_t>(threads / blocks, 1), threads / std::gcd(blocks, threads)}) {
                const int64_t height =
                    roundUp(ceilDiv(pixels_, down), usesAmx_ ? cpu::AmxTiles::kSide : kernels_.tilePixels);
                const int64_t tasks = ceilDiv(pixels_, height) * blocks;
                const double time = static_cast<double>(ceilDiv(tasks, threads)) *
                                    static_cast<double>(height * width + packing * width + gathering * height);
                if (time >= best) continue;
                best = time;
                height_ = height;
                width_ = width;
                across_ = blocks;
                work_ = {tasks, 1, static_cast<int>(std::min<int64_t>(threads, tasks))};
            }
        }
    }

    float *panelAt(Context scratch, int64_t column) const {
        return static_cast<float *>(scratch.workspace) + column * (gemm_.steps + 1);
    }

    void pack(const Args &args, Context scratch, int64_t left, int64_t right) const {
        for (int64_t filter = left; filter < right; filter += kernels_.panelWidth)
            kernels_.pack(gemm_, panelAt(scratch, filter - left), scratch.from(lines_).workspace,
                          advance(args.w, filter * filterBytes()),
                          hasBias_ ? advance(args.bias, filter * elementBytes_) : nullptr,
                          std::min(kernels_.panelWidth, right - filter));
    }

    // Lists the segments of some pixels, and returns their pitch.
    int64_t gather(const void **segments, void *lines, const void *x, int64_t top, int64_t pixels) const {
        if (listsTaps_) {
            kernels_.listTaps(gemm_, segments, x, lines, top, pixels);
            return gemm_.segmentSteps * kStepBytes * gemm_.axes.back().window.step;
        }
        const bool isInPlace = readsInPlace_ && (!usesAmx_ || pixels % cpu::AmxTiles::kSide == 0);
        if (!isInPlace) kernels_.im2col(gemm_, lines, x, top, pixels);
        const int64_t pitch = isInPlace ? filterBytes() : gemm_.linePitch;
        for (int64_t i = 0; i < pixels; ++i)
            segments[i] = advance(isInPlace ? advance(x, top * pitch) : lines, i * pitch);
        return pitch;
    }

    void multiply(const Args &args, Context scratch, int64_t top, int64_t bottom, int64_t left, int64_t right) const {
        const cpu::AmxTiles tiles(usesAmx_);
        void *lines = scratch.from(lines_).workspace;
        auto *segments = static_cast<const void **>(scratch.from(segments_).workspace);
        if (listsTaps_) std::memset(lines, 0, gemm_.segmentSteps * kStepBytes);
        for (; top < bottom; top += blockPixels_) {
            const int64_t pixels = std::min(blockPixels_, bottom - top);
            const int64_t pitch = gather(segments, lines, args.x, top, pixels);
            for (int64_t filter = left; filter < right; filter += kernels_.panelWidth)
                kernels_.multiply(gemm_,
                                  {.y = advance(args.y, (top * gemm_.filters + filter) * elementBytes_),
                                   .segments = segments,
                                   .pitch = pitch,
                                   .panel = panelAt(scratch, filter - left),
                                   .acc = static_cast<float *>(scratch.from(acc_).workspace),
                                   .pixels = pixels,
                                   .width = std::min(kernels_.panelWidth, right - filter)},
                                  tiles);
        }
    }

    CpuKernels kernels_;
    int64_t elementBytes_;
    bool hasBias_, usesAmx_, readsInPlace_, listsTaps_;
    int64_t pixels_, blockPixels_;
    ImplicitGemm gemm_{};
    int64_t height_ = 0, width_ = 0, across_ = 0; // Of the tasks.
    cpu::Work work_{};
    WorkspaceLayout layout_; // Of one thread. The panels come first.
    size_t lines_, segments_, acc_;
};

} // namespace

std::optional<Plan<Args>> planImplicitGemm(const cpu::Device &device, const Convolution &p) {
    constexpr int64_t kLongestFilter = 1 << 16; // Each thread's workspace has about a hundred.
    if (p.groups > 1 || p.transposed || p.x.empty() || p.w.elements() / p.w.shape[0] > kLongestFilter) return {};
    if (!isChannelsLast(p.x) && !isChannelsLast(p.y)) return {};

    PlanBuilder<Args> plan(device);
    Buffer x = plan.argument(plan.args.x, p.x);
    if (!isDenseWithChannelsLast(x)) {
        const Buffer given = std::exchange(x, temporaryWithChannelsLast(plan, x.dtype, x.shape));
        plan.copy(x, given);
    }
    const Buffer w = plan.stageInput(plan.argument(plan.args.w, p.w), p.w.isDense() || isDenseWithChannelsLast(p.w));
    const Buffer bias = p.bias ? plan.stageInput(plan.argument(plan.args.bias, *p.bias), p.bias->isDense()) : Buffer{};
    const Buffer result = plan.argument(plan.args.y, p.y);
    const Buffer y = isDenseWithChannelsLast(p.y) ? result : temporaryWithChannelsLast(plan, p.y.dtype, p.y.shape);
    const ImplicitGemmPlan gemm(device, {y, x, w, p.bias, p.windows});
    plan.add(Plan<Args>{gemm.workspace(), gemm}, y, x, w, bias);
    if (y != result) plan.copy(result, y);
    return plan.finish();
}

} // namespace infini::conv
