#include "infiniop/composite/conv/convolution.h"

#include "common/environment.h"
#include "infiniop/gemm/dense/gemm.h"

namespace infini::conv {
namespace {

// Then the windows are x itself.
bool isPointwise(const Convolution &problem) {
    const auto isPoint = [](const gathering::Sliding &window) {
        return window.size == 1 && window.step == 1 && window.padding == 0;
    };
    return problem.x.isDense() && std::ranges::all_of(problem.windows, isPoint);
}

Tensor matrices(Dtype dtype, const Dims &shape, int64_t batchStride, int64_t pitch) {
    Tensor tensor{dtype, shape, {batchStride, pitch, 1}};
    for (int d = 0; d < 3; ++d) tensor = tensor.narrowed(d, shape[d]);
    return tensor;
}

// Some images, and some places on their first spatial axis.
struct Piece {
    Piece(const Device &device, const Convolution &problem, int64_t images, int64_t firstPlace, int64_t places) {
        const Dims &y = problem.y.shape;
        const Dtype dtype = problem.y.dtype;
        const int64_t depth = product(DimsView(problem.w.shape).subspan(1));
        const int64_t imagePlaces = product(DimsView(y).subspan(2));
        const int64_t width = imagePlaces / y[2] * places;
        yOffset = imagePlaces / y[2] * firstPlace;

        WorkspaceLayout layout;
        if (!isPointwise(problem)) {
            layout.reserve(images * width, std::max<int64_t>(depth, 1) * sizeOf(dtype));
            Dims shape = problem.w.shape;
            shape[0] = images;
            shape.push_back(places);
            shape.insert(shape.end(), y.begin() + 3, y.end());
            windows = gathering::planWindows(device, Tensor::dense(dtype, shape), problem.x.narrowed(0, images),
                                             problem.windows, firstPlace);
        }
        multiply = gemm::plan(device, matrices(dtype, {images, y[1], width}, y[1] * imagePlaces, imagePlaces),
                              matrices(dtype, {images, y[1], depth}, 0, depth),
                              Tensor::dense(dtype, Dims{images, depth, width}));
        productOffset = layout.reserve(static_cast<int64_t>(multiply.workspace));
        workspace = layout.size();
    }

    void run(const Args &args, float beta, Context context) const {
        if (windows) windows->run({context.workspace, args.x}, context);
        multiply.run({args.y, args.w, windows ? context.workspace : args.x, 1, beta}, context.from(productOffset));
    }

    std::optional<Plan<gathering::Args>> windows;
    Plan<gemm::Args> multiply;
    int64_t yOffset;
    size_t productOffset, workspace;
};

} // namespace

bool suitsVendor(const Convolution &problem) {
    return environmentCount("INFINI_VENDOR_CONVOLUTION", 1) != 0 && !problem.x.empty() && !isPointwise(problem);
}

PlanFor<copy::Copy> planBias(const Device &device, const Tensor &y, int channelDim, const Tensor &bias) {
    Tensor broadcast{y.dtype, y.shape, Dims(y.rank())};
    broadcast.strides[channelDim] = bias.strides[0];
    return copy::planCopy(device, y, broadcast);
}

Plan<Args> planIm2col(const Device &device, const Convolution &problem, int64_t columnBytes) {
    const Dims &shape = problem.y.shape;
    const int64_t bytes = sizeOf(problem.y.dtype);
    const int64_t placeBytes = std::max<int64_t>(problem.w.denseBytes() / shape[1], 1);
    // How many places on the first axis fit at a time: those of whole images, or else a band of one image.
    const int64_t fitting = isPointwise(problem)
                                ? shape[0] * shape[2]
                                : std::max<int64_t>(columnBytes / placeBytes / product(DimsView(shape).subspan(3)), 1);
    const int64_t images = std::clamp<int64_t>(fitting / shape[2], 1, shape[0]);
    const int64_t band = ceilDiv(shape[2], ceilDiv(shape[2], fitting));
    std::vector<Piece> bands;
    for (int64_t top = 0; top < shape[2]; top += band)
        bands.emplace_back(device, problem, images, top, std::min(band, shape[2] - top));
    std::vector<Piece> remainder;
    if (shape[0] % images != 0) remainder.emplace_back(device, problem, shape[0] % images, 0, shape[2]);

    WorkspaceLayout layout;
    const copy::StagedInput w(device, problem.w, problem.w.isDense(), layout);
    const copy::StagedOutput y(device, problem.y, problem.y.isDense(), layout);
    const PlanFor<copy::Copy> bias =
        problem.bias ? planBias(device, y.tensor, 1, *problem.bias) : PlanFor<copy::Copy>{};
    size_t pieceBytes = remainder.empty() ? 0 : remainder[0].workspace;
    for (const Piece &piece : bands) pieceBytes = std::max(pieceBytes, piece.workspace);
    const size_t pieceOffset = layout.reserve(static_cast<int64_t>(pieceBytes));

    return {layout.size(), [=, batch = shape[0], xStride = problem.x.strides[0],
                            beta = problem.bias ? 1.0F : 0.0F](const Args &args, Context context) {
                const void *weights = w.prepare(args.w, context);
                void *target = y.target(args.y, context);
                bias.run({target, args.bias}, context);
                for (int64_t image = 0; image < batch; image += images) {
                    for (const Piece &piece : image + images <= batch ? bands : remainder) {
                        piece.run({advance(target, (image * y.tensor.strides[0] + piece.yOffset) * bytes),
                                   advance(args.x, image * xStride * bytes), weights},
                                  beta, context.from(pieceOffset));
                    }
                }
                y.deliver(args.y, context);
            }};
}

} // namespace infini::conv
