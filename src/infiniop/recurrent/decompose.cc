// The recurrences as loops over the tokens, which are planned once. Lengths and slots stay on the device.
#include "infiniop/elementwise/expr/operations.h"
#include "infiniop/recurrent/recurrent.h"

namespace infini::recurrent {
namespace {

constexpr auto kStore = primitives::Scatter::kStore;

// A call's requests as arrays. Its B x T tokens are numbered row after row.
class Batch {
public:
    // Checks the lists.
    template <class Args>
    Batch(PlanBuilder<Args> &plan, const Requests &requests)
        : isPacked(requests.starts.bytes != 0), rows(isPacked ? 1 : requests.count), length(requests.tokens),
          count(requests.count) {
        const Indices &lists = plan.args.indices;
        if (isPacked) {
            const Buffer starts = plan.argument(lists.starts, dtypeOf(requests.starts), {count + 1});
            firsts = starts.slice(0, 0, count);
            ends = starts.slice(0, 1, count);
            requireSegments(requests.startRange, firsts, ends);
            const Buffer begun = plan.temporary(kI64, {length});
            plan.fill(begun);
            scatter(primitives::Scatter::kAdd, begun, {starts}, 1);
            owners = evaluate(scanAlong(primitives::Scan::kSum, begun, 0, kI64) - 1, kI64).unsqueezed(0);
        } else {
            firsts = iota(plan, count) * length;
            ends = firsts + length;
            owners = evaluate(iota(plan, count, 1), kI64).expanded(Dims{rows, length});
        }
        const auto slotsIn = [&](const void *const &list, IndexType type, const IndexRange &range) -> Expr {
            if (type.bytes == 0) return iota(plan, count);
            const Buffer slots = plan.argument(list, dtypeOf(type), {count});
            require(range, slots);
            return slots;
        };
        reads_ = slotsIn(lists.reads, requests.reads, requests.readRange);
        if (!requests.keepsEveryState) writes_ = slotsIn(lists.writes, requests.writes, requests.writeRange);
        hasState_ = evaluate(reads_ >= 0 && reads_ < requests.slots && writes_ >= 0, INFINI_DTYPE_BOOL);
        finalSlots = requests.writes.bytes != 0 ? requests.slots : count;
        if (requests.keepsEveryState) {
            const Buffer slots = plan.argument(lists.writes, dtypeOf(requests.writes), {rows, length});
            const Expr isOwned = owners >= 0 && owners < count;
            require(requests.writeRange, slots, isOwned);
            slotsOfTokens = evaluate(where(isOwned && gather(hasState_, {owners}), slots, -1), kI64);
        }
    }

    // [B, T, heads]; or [B, T, heads, width], which is dense along the last.
    Tensor tokens(Dtype dtype, const Strides &strides, int64_t heads) const {
        return {dtype, {rows, length, heads}, {strides.batch, strides.token, strides.head}};
    }
    Tensor tokens(Dtype dtype, const Strides &strides, int64_t heads, int64_t width) const {
        return {dtype, {rows, length, heads, width}, {strides.batch, strides.token, strides.head, 1}};
    }

    Buffer loadStates(const Buffer &initial) const { return gather(initial, {reads_}); }
    void storeStates(const Buffer &final, const Buffer &states) const {
        scatter(kStore, final, {where(hasState_, writes_, -1)}, states);
    }

    // A request without a state gets zeros, and a token of no request is not written.
    void storeOutputs(const Buffer &out, const Buffer &outputs) const {
        Buffer hasState = gather(hasState_, {owners});
        while (hasState.rank() < out.rank()) hasState = hasState.unsqueezed(-1);
        const Expr values = where(hasState, outputs, 0);
        if (!isPacked) return assign(out, values);
        scatter(kStore, out, {0, where(owners >= 0 && owners < count, iota(*out.plan, length), -1)}, values);
    }

    const bool isPacked;
    const int64_t rows, length, count; // B, T, and the requests
    int64_t finalSlots;
    Expr firsts = 0, ends = 0; // Of each request's tokens.
    Buffer owners;             // [B, T]: the request of each token, or a number that is none.
    Buffer slotsOfTokens;      // [B, T], if every state is kept: where it goes, or a number that is no slot.

private:
    Expr reads_ = 0, writes_ = 0;
    Buffer hasState_;
};

// What each token does to a head's state, in F32: [B, T, H, Dk], or with a last extent of 1.
struct DeltaTerms {
    Buffer q, k, decay, beta; // For kRwkv the last is the bonus.
};

DeltaTerms termsOf(BuilderFor<DeltaProblem> &plan, const DeltaProblem &p, const Batch &batch) {
    using namespace math;
    const DeltaArgs &args = plan.args;
    const int64_t keyHeads = p.heads / p.group;
    const auto forValueHeads = [&](const void *const &pointer, const Strides &strides, double scale) {
        const Buffer x = plan.argument(pointer, batch.tokens(p.dtype, strides, keyHeads, p.keyDim)).unsqueezed(3);
        const Buffer scaled = plan.temporary(kF32, {batch.rows, batch.length, keyHeads, p.group, p.keyDim});
        assign(scaled, x * (p.normalises ? scale * rsqrt(rowSum(x * x) + 1e-6) : scale));
        return scaled.flattened(2, 3);
    };
    const Buffer q = forValueHeads(args.q, p.q, p.scale);
    const Buffer k = forValueHeads(args.k, p.k, 1);
    const Buffer g =
        plan.argument(args.g, batch.tokens(p.gateDtype, p.g, p.heads, decaysChannels(p.rule) ? p.keyDim : 1));
    const auto biasOf = [&](Dtype dtype) {
        return plan.argument(args.bias, {dtype, {p.heads, p.keyDim}, {p.biasPitch, 1}});
    };
    if (p.rule == Rule::kRwkv) {
        const Buffer decay = evaluate(exp(-exp(g.slice(0, 0, 1).slice(1, 0, 1))), kF32);
        return {q, k, decay.expanded(k.shape), biasOf(p.dtype).expanded(k.shape)};
    }
    const Buffer beta = plan.argument(args.beta, batch.tokens(p.gateDtype, p.beta, p.heads, 1));
    if (p.rule == Rule::kGated) return {q, k, evaluate(exp(g), kF32), beta};
    const Buffer logs = plan.argument(args.logs, {kF32, {p.heads, 1}, {p.logStride, 0}});
    if (p.rule == Rule::kMamba2) {
        const Buffer bias = plan.argument(args.bias, kF32, {p.heads, 1});
        const Buffer step = evaluate(apply("softplus", {g + bias, 1.0, 20.0}), kF32);
        return {q, k, evaluate(exp(-exp(logs) * step), kF32), step};
    }
    return {q, k, evaluate(exp(p.lowerBound * sigmoid(exp(logs) * (g + biasOf(kF32)))), kF32),
            evaluate(sigmoid(beta), kF32)};
}

// Each turn takes one token of each row. Packed requests share a row, so there it updates only its owner's state.
void decompose(BuilderFor<DeltaProblem> &plan, const DeltaProblem &p) {
    const Batch batch(plan, p.requests);
    const auto pool = [&](const auto &pointer, int64_t slots, const StateStrides &strides) {
        return plan.argument(pointer, {p.stateDtype,
                                       {slots, p.heads, p.valueDim, p.keyDim},
                                       {strides.slot, strides.head, strides.row, strides.column}});
    };
    const Buffer states = asBuffer(batch.loadStates(pool(plan.args.initial, p.requests.slots, p.initial)), kF32);
    const DeltaTerms terms = termsOf(plan, p, batch);
    const Buffer values = plan.argument(plan.args.v, batch.tokens(p.dtype, p.v, p.heads, p.valueDim));
    const Buffer outputs = plan.temporary(kF32, values.shape);
    const Buffer final = pool(plan.args.final, batch.finalSlots, p.final);

    plan.repeat(batch.length, [&](const Slice &token) {
        const auto asRow = [&](const Buffer &x) { return x.select(1, token).unsqueezed(-2); };
        const auto asColumn = [&](const Buffer &x) { return x.select(1, token).unsqueezed(-1); };
        const Buffer owner = batch.owners.select(1, token);
        const Buffer state = batch.isPacked ? gather(states, {owner}) : states;
        const Buffer q = asRow(terms.q);
        const Buffer k = asRow(terms.k);
        const Buffer v = asColumn(values);
        const Expr decayed = state * asRow(terms.decay);
        if (p.rule == Rule::kRwkv) {
            assign({state, asColumn(outputs)}, {decayed + v * k, rowSum((state + asRow(terms.beta) * v * k) * q)});
        } else if (p.rule == Rule::kMamba2) {
            const Expr updated = decayed + asRow(terms.beta) * v * k;
            const Buffer skip = plan.argument(plan.args.skip, kF32, {p.heads, 1, 1});
            assign({state, asColumn(outputs)}, {updated, rowSum(updated * q) + skip * v});
        } else {
            const Expr updated = decayed + asRow(terms.beta) * (v - rowSum(decayed * k)) * k;
            assign({state, asColumn(outputs)}, {updated, rowSum(updated * q)});
        }
        if (batch.isPacked) scatter(kStore, states, {owner}, state);
        if (p.requests.keepsEveryState) scatter(kStore, final, {batch.slotsOfTokens.select(1, token)}, state);
    });

    batch.storeOutputs(plan.argument(plan.args.out, batch.tokens(p.dtype, p.out, p.heads, p.valueDim)), outputs);
    if (!p.requests.keepsEveryState) batch.storeStates(final, states);
}

// Lays each request's state and then its inputs end to end, and convolves all of that as one sequence.
void decompose(BuilderFor<ConvolutionProblem> &plan, const ConvolutionProblem &p) {
    const Batch batch(plan, p.requests);
    const int64_t kept = p.taps - 1;
    const auto pool = [&](const auto &pointer, int64_t slots, const StateStrides &strides) {
        return plan.argument(pointer,
                             {p.dtype, {slots, kept, p.channels}, {strides.slot, strides.column, strides.head}});
    };
    // The places of a state that precedes these tokens, one of each request.
    const auto placesBefore = [&](const Expr &tokens) {
        return evaluate(tokens + iota(plan, batch.count) * kept, kI64).unsqueezed(-1) + iota(plan, kept);
    };
    // Where each token's window starts. It ends with the token itself.
    const Expr windows = iota(plan, batch.rows, 1) * batch.length + iota(plan, batch.length) + batch.owners * kept;

    const Buffer sequence = plan.temporary(p.dtype, {batch.rows * batch.length + batch.count * kept, p.channels});
    plan.fill(sequence);
    scatter(kStore, sequence, {placesBefore(batch.firsts)},
            batch.loadStates(pool(plan.args.initial, p.requests.slots, p.initial)));
    scatter(kStore, sequence, {windows + kept}, plan.argument(plan.args.x, batch.tokens(p.dtype, p.x, p.channels)));

    const Buffer weights =
        plan.argument(plan.args.weight, {p.dtype, {p.channels, p.taps}, {p.weightStrides[0], p.weightStrides[1]}});
    const Buffer sums = plan.temporary(kF32, {batch.rows, batch.length, p.channels});
    plan.fill(sums);
    plan.when([](const ConvolutionArgs &args) { return args.bias != nullptr; },
              [&] {
                  assign(sums, plan.argument(plan.args.bias, {p.dtype, {p.channels}, {p.biasStride}}));
              });
    plan.repeat(p.taps, [&](const Slice &tap) {
        assign(sums, apply("fma", {weights.select(1, tap), gather(sequence, {windows + startOf(tap)}), sums}));
    });

    batch.storeOutputs(plan.argument(plan.args.out, batch.tokens(p.dtype, p.out, p.channels)), sums);
    const Buffer final = pool(plan.args.final, batch.finalSlots, p.final);
    if (p.requests.keepsEveryState) {
        const Expr places = evaluate(windows + 1, kI64).unsqueezed(-1) + iota(plan, kept);
        scatter(kStore, final, {batch.slotsOfTokens}, gather(sequence, {places}));
    } else {
        batch.storeStates(final, gather(sequence, {placesBefore(batch.ends)}));
    }
}

void decompose(BuilderFor<ScanProblem> &plan, const ScanProblem &p) {
    using namespace math;
    const ScanArgs &args = plan.args;
    const auto tokens = [&](const auto &pointer, const Strides &strides, int64_t width) {
        return plan.argument(
            pointer, {p.dtype, {p.requests.count, p.requests.tokens, width}, {strides.batch, strides.token, 1}});
    };
    const auto ofChannels = [&](const void *const &pointer) { return plan.argument(pointer, p.dtype, {p.channels}); };
    const Buffer x = tokens(args.x, p.x, p.channels);
    const Buffer b = tokens(args.b, p.b, p.size);
    const Buffer c = tokens(args.c, p.c, p.size);
    const Buffer state =
        plan.argument(args.state, {kF32, {p.requests.count, p.channels, p.size}, {p.state.slot, p.state.head, 1}});
    const Buffer rates =
        evaluate(-exp(plan.argument(args.logs, {p.dtype, {p.channels, p.size}, {p.logPitch, 1}})), kF32);
    const Buffer steps =
        evaluate(apply("softplus", {tokens(args.dt, p.dt, p.channels) + ofChannels(args.bias), 1.0, 20.0}), kF32);
    const Buffer sums = plan.temporaryLike(steps);

    plan.repeat(p.requests.tokens, [&](const Slice &token) {
        const auto asColumn = [&](const Buffer &values) { return values.select(1, token).unsqueezed(-1); };
        const Expr updated = exp(rates * asColumn(steps)) * state + asColumn(steps) * asColumn(x) * b.slice(1, token);
        assign({state, asColumn(sums)}, {updated, rowSum(updated * c.slice(1, token))});
    });
    assign(tokens(args.out, p.out, p.channels),
           apply("swiglu", {sums + ofChannels(args.skip) * x, tokens(args.gate, p.gate, p.channels)}));
}

} // namespace
} // namespace infini::recurrent

DECOMPOSITION(recurrent, DeltaProblem)
DECOMPOSITION(recurrent, ConvolutionProblem)
DECOMPOSITION(recurrent, ScanProblem)
