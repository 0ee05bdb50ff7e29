#include "infiniop/core/builder.h"

#include "infiniop/core/primitives.h"

#include <cstring>
#include <numeric>
#include <utility>

namespace infini {
namespace {

constexpr int64_t kMostWorkspace = int64_t{1} << 62;

void requireRoom(__int128 bytes) {
    REQUIRE(bytes <= kMostWorkspace, kBadShape, "the workspace would exceed 2^62 bytes");
}

} // namespace

Pointer Frame::operator[](const Location &location) const {
    void *base = nullptr;
    switch (location.kind) {
    case Location::kAbsolute: return {reinterpret_cast<void *>(location.bytes)}; // NOLINT(performance-no-int-to-ptr)
    case Location::kArgument: std::memcpy(&base, advance(args, location.index), sizeof(base)); break;
    case Location::kTemporary: base = context.from(offsets[location.index]).workspace; break;
    }
    if (base == nullptr) return {};
    return {
        advance(base, std::inner_product(turns.begin(), turns.end(), location.bytesPerTurn.begin(), location.bytes))};
}

Buffer Builder::temporary(Dtype dtype, DimsView shape) {
    __int128 bytes = std::ranges::count(shape, 0) > 0 ? 0 : sizeOf(dtype);
    for (const int64_t extent : shape) requireRoom(bytes *= extent);
    temporaries_.push_back({roundUp(static_cast<int64_t>(bytes), kWorkspaceAlignment)});
    return {Tensor::dense(dtype, shape), this, {Location::kTemporary, static_cast<int>(temporaries_.size()) - 1}};
}

Buffer Builder::stageInput(const Buffer &input, bool usable, bool ofBatches) {
    if (usable) return input;
    const bool repeats = ofBatches && input.rank() >= 3 && input.strides[0] == 0 && !input.empty();
    const Buffer distinct = repeats ? input.slice(0, 0, 1) : input;
    const Buffer dense = temporaryLike(distinct);
    copy(dense, distinct);
    return dense.expanded(input.shape);
}

Buffer Builder::stageOutput(const Buffer &output, bool usable) {
    return usable ? output : deliveries_.emplace_back(output, temporaryLike(output)).second;
}

// NOLINTNEXTLINE(misc-no-recursion): once
void Builder::copy(const Buffer &dst, const Buffer &src) {
    if (dst.empty()) return;
    if (sizeOf(dst.dtype) > 8) return copy(dst.unsqueezed(-1).viewedAs(kI64), src.unsqueezed(-1).viewedAs(kI64));
    const Buffer from = src.expanded(dst.shape);
    auto move = planOn(device, primitives::Copy{sizeOf(dst.dtype), Loop(dst.shape, {dst.strides, from.strides})});
    const auto addCopy = [&] { add(std::move(move), dst, from); };
    if (dst.strides != from.strides) return addCopy();
    addConditional(
        [to = dst.location, of = src.location](const Frame &frame) { return frame[to].address != frame[of].address; },
        addCopy);
}

void Builder::fill(const Buffer &dst, uint64_t bits) {
    if (dst.empty()) return;
    addStep(planOn(device, primitives::Fill{sizeOf(dst.dtype), Loop(dst.shape, {dst.strides})}), {dst.location},
            [bits, at = dst.location](const Frame &frame) {
                return primitives::Fill::Args{frame[at], bits};
            });
}

Location Builder::declareStep(const std::vector<Location> &used, size_t workspace) {
    const Location scratch =
        workspace > 0 ? temporary(INFINI_DTYPE_U8, {static_cast<int64_t>(workspace)}).location : Location{};
    const auto use = [&](const Location &location) {
        if (location.kind != Location::kTemporary) return;
        Temporary &temporary = temporaries_[location.index];
        if (temporary.first < 0) temporary.first = clock_;
        temporary.last = clock_;
    };
    std::ranges::for_each(used, use);
    use(scratch);
    ++clock_;
    return scratch;
}

std::vector<Builder::Step> Builder::stepsOf(const std::function<void()> &body) {
    std::vector<Step> outer = std::exchange(steps_, {});
    body();
    return std::exchange(steps_, std::move(outer));
}

void Builder::addConditional(std::function<bool(const Frame &)> holds, const std::function<void()> &body) {
    std::vector<Step> steps = stepsOf(body);
    steps_.emplace_back([holds = std::move(holds), steps = std::move(steps)](Frame &frame) {
        if (!holds(frame)) return;
        for (const Step &step : steps) step(frame);
    });
}

void Builder::forEachTile(int64_t extent, int64_t tileSize, const std::function<void(const Slice &)> &body) {
    const int64_t turns = extent / tileSize;
    if (turns == 1) body({this, 0, tileSize});
    if (turns > 1) {
        REQUIRE(depth_ < kMaxNesting, kInternal, "loops are nested more than {} deep", kMaxNesting);
        const size_t outside = temporaries_.size();
        const int start = clock_;
        const int depth = depth_++;
        std::vector<Step> steps = stepsOf([&] { body({this, 0, tileSize, tileSize, depth}); });
        --depth_;
        // The next turn may need what this one has left in them.
        for (Temporary &temporary : std::span(temporaries_).first(outside)) {
            if (temporary.last >= start) temporary = {temporary.bytes, std::min(temporary.first, start), clock_ - 1};
        }
        steps_.emplace_back([turns, depth, steps = std::move(steps)](Frame &frame) {
            for (int64_t turn = 0; turn < turns; ++turn) {
                frame.turns[depth] = turn;
                for (const Step &step : steps) step(frame);
            }
        });
    }
    if (const int64_t rest = extent % tileSize; rest > 0) body({this, extent - rest, rest});
}

// The largest first, each in the lowest gap among those that live at the same time.
std::shared_ptr<const Builder::Program> Builder::link() {
    for (const auto &[output, standIn] : deliveries_) copy(output, standIn);
    std::vector<int> order(temporaries_.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, {}, [&](int i) { return std::pair(-temporaries_[i].bytes, i); });

    Program program{std::move(steps_), std::vector<int64_t>(temporaries_.size())};
    std::vector<int> placed; // By offset
    for (const int i : order) {
        const Temporary &own = temporaries_[i];
        if (own.first < 0) continue;
        int64_t &offset = program.offsets[i];
        for (const int other : placed) {
            if (temporaries_[other].last < own.first || temporaries_[other].first > own.last) continue;
            if (program.offsets[other] - offset >= own.bytes) break;
            offset = std::max(offset, program.offsets[other] + temporaries_[other].bytes);
        }
        requireRoom(static_cast<__int128>(offset) + own.bytes);
        placed.insert(std::ranges::upper_bound(placed, offset, {}, [&](int k) { return program.offsets[k]; }), i);
        program.workspace = std::max<size_t>(program.workspace, offset + own.bytes);
    }
    return std::make_shared<const Program>(std::move(program));
}

void Builder::Program::run(const void *args, Context context) const {
    Frame frame{args, context, offsets.data()};
    for (const Step &step : steps) step(frame);
}

} // namespace infini
