// Feeds a formula's dense kernel from any layout, on all threads.
#include "common/cpu/element.h"
#include "infiniop/devices/cpu/copy_kernels.h"
#include "infiniop/devices/cpu/parallel.h"
#include "infiniop/devices/cpu/stream.h"
#include "infiniop/elementwise/formulas/catalogue.h"
#include "infiniop/elementwise/map/cpu/table.h"

#include <utility>

namespace infini::elementwise {
namespace {

class CpuMap {
public:
    CpuMap(const cpu::Device &device, const Map &map, const FormulaInfo &formula)
        : kernel_(findKernel(device.isa, map.formula, map.dtype, map.loop.operands() - 1 < formula.inputs)),
          parameters_(map.parameters), inputs_(map.loop.operands() - 1), elementBytes_(sizeOf(map.dtype)),
          count_(map.loop.count()), copyRun_(cpu::copyKernelsFor(device.isa, sizeOf(map.dtype)).run), rows_(map.loop),
          row_(rows_.take(0)), plane_(row_.extent * (rows_.rank() > 0 ? rows_.dims().front().extent : 1)) {
        // Short rows share a tile, so that the kernel's start and end are paid once for many.
        constexpr int64_t kShortRow = 32;
        const auto strides = std::span(row_.strides).first(1 + inputs_);
        direct_ =
            std::ranges::count(strides, 1) == std::ssize(strides) && (row_.extent >= kShortRow || rows_.rank() == 0);
        if (formula.isCostly && inputs_ == 1 && elementBytes_ == 2 && count_ >= Table::kSize)
            table_ = Table::of(kernel_, parameters_);
        const int64_t bytesPerElement = (1 + inputs_) * elementBytes_;
        grain_ = cpu::grainFor(bytesPerElement * (formula.isCostly ? 4 : 1));
        for (int operand = 0; operand <= inputs_; ++operand) {
            int64_t span = 1;
            flat_[operand] = std::ranges::all_of(map.loop.dims(), [&](const Loop::Dim &dim) {
                return dim.strides[operand] == std::exchange(span, span * dim.extent);
            });
        }
        const bool hasLongRuns = row_.extent * elementBytes_ >= cpu::kLeastStreamedBytes || (flat_[0] && !direct_);
        stream_ = hasLongRuns && device.shouldStream(count_, bytesPerElement);
    }

    void operator()(const Map::Args &args, Context /*context*/) const {
        if (direct_ && rows_.rank() == 0 && count_ < grain_) return kernel_(args, count_, parameters_, false);
        // In place, the lines to be written are in the cache already.
        const bool stream = stream_ && std::ranges::count(args.inputs, args.output) == 0;
        cpu::parallelFor({count_, grain_}, [&](int64_t begin, int64_t end, int /*thread*/) {
            direct_ ? runDirect(args, begin, end, stream) : runInTiles(args, begin, end, stream);
            cpu::finishStreaming(stream);
        });
    }

private:
    static constexpr int64_t kTileBytes = 4096;

    // Within the two densest dimensions, this determines what a tile holds.
    struct Source {
        const void *first = nullptr;
        int64_t column = 0, count = 0;

        bool covers(const Source &other) const {
            return first == other.first && column == other.column && count >= other.count;
        }
    };

    struct Tiles {
        alignas(cpu::kCacheLine) std::byte of[1 + kMaxInputs][kTileBytes];
        Source sources[kMaxInputs]; // A broadcast input's tile may serve again.
    };

    void evaluate(const Map::Args &dense, int64_t count, bool stream) const {
        table_ ? table_->lookUp(dense, count, stream) : kernel_(dense, count, parameters_, stream);
    }

    Map::Args argsAt(const Map::Args &args, const Cursor &row, int64_t column) const {
        const auto bytes = [&](int operand) { return (row[operand] + column * row_.strides[operand]) * elementBytes_; };
        Map::Args moved{advance(args.output, bytes(0))};
        for (int i = 0; i < inputs_; ++i) moved.inputs[i] = advance(args.inputs[i], bytes(1 + i));
        return moved;
    }

    void runDirect(const Map::Args &args, int64_t begin, int64_t end, bool stream) const {
        forEachRun(rows_, row_.extent, begin, end, [&](const Cursor &row, int64_t column, int64_t count) {
            evaluate(argsAt(args, row, column), count, stream);
        });
    }

    void runInTiles(const Map::Args &args, int64_t begin, int64_t end, bool stream) const {
        const int64_t tileSize = kTileBytes / elementBytes_;
        const bool longRows = row_.extent * elementBytes_ >= (flat_[0] ? kTileBytes / 2 : cpu::kLeastStreamedBytes);
        Tiles tiles;
        while (begin < end) {
            // Short rows' tiles end with a cache line of a flat output, so that they can be streamed whole.
            const auto address = reinterpret_cast<uintptr_t>(args.output) + begin * elementBytes_;
            const int64_t restOfRow = longRows
                                          ? row_.extent - begin % row_.extent
                                          : tileSize - static_cast<int64_t>(address % cpu::kCacheLine) / elementBytes_;
            const int64_t count = std::min({tileSize, restOfRow, end - begin});
            runTile(args, begin, count, longRows, stream, tiles);
            begin += count;
        }
    }

    // Gathers the inputs, evaluates, and scatters the output. Operands that are dense over the tile stay where they
    // are.
    void runTile(const Map::Args &args, int64_t begin, int64_t count, bool inOneRow, bool stream, Tiles &tiles) const {
        const auto isTiled = [&](int operand) { return inOneRow ? row_.strides[operand] != 1 : !flat_[operand]; };
        const int64_t column = begin % row_.extent;
        const Cursor firstRow(rows_, begin / row_.extent);
        const Map::Args first = argsAt(args, firstRow, column);
        // Calls visit(place in the tile, bytes from the operand's start, length) for each row.
        const auto forEachPiece = [&](int operand, const auto &visit) {
            std::byte *piece = tiles.of[operand];
            forEachRunFrom(firstRow, row_.extent, column, count, [&](const Cursor &row, int64_t from, int64_t length) {
                visit(piece, (row[operand] + from * row_.strides[operand]) * elementBytes_, length);
                piece += length * elementBytes_;
            });
        };

        Map::Args dense = first;
        for (int i = 0; i < inputs_; ++i) {
            if (!isTiled(1 + i)) continue;
            dense.inputs[i] = tiles.of[1 + i];
            const Source source{first.inputs[i], inOneRow ? 0 : column, count};
            const bool isInPlane = begin % plane_ + count <= plane_;
            if (isInPlane && tiles.sources[i].covers(source)) continue;
            tiles.sources[i] = isInPlane ? source : Source{};
            forEachPiece(1 + i, [&](void *piece, int64_t offset, int64_t length) {
                copyRun_(piece, 1, advance(args.inputs[i], offset), row_.strides[1 + i], length, false);
            });
        }
        if (!isTiled(0)) return evaluate(dense, count, stream);
        dense.output = tiles.of[0];
        evaluate(dense, count, false);
        forEachPiece(0, [&](const void *piece, int64_t offset, int64_t length) {
            copyRun_(advance(args.output, offset), row_.strides[0], piece, 1, length, false);
        });
    }

    DenseKernel kernel_;
    Parameters parameters_;
    std::shared_ptr<const Table> table_;
    int inputs_;
    int64_t elementBytes_;
    int64_t count_;
    cpu::CopyRun copyRun_;
    Loop rows_;
    Loop::Dim row_;
    int64_t plane_; // Elements in the two densest dimensions.
    int64_t grain_;
    std::array<bool, 1 + kMaxInputs> flat_{}; // Whether an operand is dense over the whole loop.
    bool direct_;
    bool stream_;
};

PlanFor<Map> planCpu(const cpu::Device &device, const Map &map) {
    return {.run = CpuMap(device, map, *findFormula(map.formula))};
}

} // namespace
} // namespace infini::elementwise

BACKEND(elementwise, Map, cpu, planCpu)
