// Composes plans. A builder lists steps over buffers, and packs the temporaries into the workspace by their lifetimes.
// elementwise/expr/expr.h and operations.h add steps in the notation of arrays.
//
//     PlanBuilder<Args> plan(device);
//     const Buffer x = plan.stageInput(plan.argument(plan.args.x, xTensor), xTensor.hasDenseRows());
//     const Buffer hidden = plan.temporary(kF32, {rows, width});
//     plan.add(planFirst(device, hidden, x), hidden, x);
//     assign(plan.argument(plan.args.y, yTensor), hidden * plan.scalar(&Args::alpha));
//     return plan.finish();
#pragma once

#include "infiniop/core/buffer.h"
#include "infiniop/core/device.h"

#include <optional>

namespace infini {

// A buffer's address, as whichever pointer a plan's Args have for it.
struct Pointer {
    void *address;
    template <class T> operator T *() const { return static_cast<T *>(address); }
};

// One run of a composed plan.
struct Frame {
    // An argument that is null gives null, whatever the view.
    Pointer operator[](const Location &location) const;

    const void *args;
    Context context;
    const int64_t *offsets; // Of the temporaries.
    std::array<int64_t, kMaxNesting> turns = {};
};

// A number that is known only in a run. It has one of the two functions.
struct RunScalar {
    std::function<double(const Frame &)> real;
    std::function<int64_t(const Frame &)> integer;
};

// All that does not depend on the type of the arguments. Buffers point to it, so it stays where it is.
class Builder {
public:
    explicit Builder(const Device &device) : device(device) {}
    Builder(const Builder &) = delete;
    Builder &operator=(const Builder &) = delete;

    // Dense, and with any contents at first. It lives from its first step to its last, and through any loop that it
    // was made outside of.
    Buffer temporary(Dtype dtype, DimsView shape);
    Buffer temporary(Dtype dtype, std::initializer_list<int64_t> shape) {
        return temporary(dtype, DimsView(shape.begin(), shape.size()));
    }
    Buffer temporaryLike(const Tensor &tensor) { return temporary(tensor.dtype, tensor.shape); }

    // The buffer itself if it is `usable`, or else a dense copy. With `ofBatches`, a first stride of 0 stays so.
    Buffer stageInput(const Buffer &input, bool usable, bool ofBatches = false);
    // The buffer itself if it is `usable`, or else a dense stand-in that is copied to it after the last step.
    Buffer stageOutput(const Buffer &output, bool usable);

    // Bit for bit, between equal dtypes; src broadcasts. A run in which they are the same memory does nothing.
    void copy(const Buffer &dst, const Buffer &src);
    // Elements have at most 8 bytes.
    void fill(const Buffer &dst, uint64_t bits = 0);

    // Runs a plan whose Args start with the addresses of these buffers.
    template <class Inner, std::same_as<Buffer>... Buffers> void add(Plan<Inner> inner, const Buffers &...buffers) {
        addStep(std::move(inner), {buffers.location...},
                [... locations = buffers.location](const Frame &frame) { return Inner{frame[locations]...}; });
    }
    // The general form: bind(frame) gives the Args, in which only the locations that are listed may appear.
    template <class Inner, class Bind> void addStep(Plan<Inner> inner, const std::vector<Location> &used, Bind bind) {
        const Location scratch = declareStep(used, inner.workspace);
        steps_.emplace_back([run = std::move(inner.run), bind = std::move(bind), scratch](Frame &frame) {
            run(bind(frame), {frame[scratch], frame.context.stream});
        });
    }

    // A loop over [0, extent). The body is planned once for all whole tiles, and again for a shorter last one.
    void forEachTile(int64_t extent, int64_t tileSize, const std::function<void(const Slice &)> &body);
    void repeat(int64_t count, const std::function<void(const Slice &)> &body) { forEachTile(count, 1, body); }

    const Device &device;

protected:
    using Step = std::function<void(Frame &)>;
    struct Program {
        void run(const void *args, Context context) const;

        std::vector<Step> steps;
        std::vector<int64_t> offsets;
        size_t workspace;
    };

    void addConditional(std::function<bool(const Frame &)> holds, const std::function<void()> &body);
    std::shared_ptr<const Program> link();

private:
    struct Temporary {
        int64_t bytes;
        int first = -1, last = -1; // Steps
    };

    // Counts a step that uses these, and returns where its own workspace is.
    Location declareStep(const std::vector<Location> &used, size_t workspace);
    std::vector<Step> stepsOf(const std::function<void()> &body);

    std::vector<Step> steps_;
    std::vector<Temporary> temporaries_;
    std::vector<std::pair<Buffer, Buffer>> deliveries_;
    int clock_ = 0, depth_ = 0;
};

template <class Args> class PlanBuilder : public Builder {
public:
    explicit PlanBuilder(const Device &device) : Builder(device) {}
    ~PlanBuilder() {} // NOLINT(modernize-use-equals-default): `args` was never constructed

    // `pointer` is a member of `args`, at any depth.
    template <class T> Buffer argument(T *const &pointer, const Tensor &layout) {
        const auto offset = reinterpret_cast<const char *>(&pointer) - reinterpret_cast<const char *>(&args);
        REQUIRE(offset >= 0 && offset < static_cast<ptrdiff_t>(sizeof(Args)), kInternal, "a buffer is no argument");
        return Buffer{{}, this, {Location::kArgument, static_cast<int>(offset)}}.with(layout);
    }
    template <class T> Buffer argument(T *const &pointer, Dtype dtype, const Dims &denseShape) {
        return argument(pointer, Tensor::dense(dtype, denseShape));
    }

    // A member of Args, or a function of them. An integer or a bool is an integer in expressions.
    template <class Get> static RunScalar scalar(Get get) {
        return scalarOf([get](const Frame &frame) { return std::invoke(get, argsOf(frame)); });
    }
    // get(args, where the slice starts), for arrays in the host's memory.
    template <class Get> static RunScalar scalar(const Slice &at, Get get) {
        return scalarOf(
            [at, get](const Frame &frame) { return get(argsOf(frame), at.first + at.step * frame.turns[at.depth]); });
    }

    using Builder::add;
    // Runs a plan on bind(the run's Args, the address of each buffer).
    template <class Inner, class Bind, std::same_as<Buffer>... Buffers>
    requires(!std::same_as<Bind, Buffer>) void add(Plan<Inner> inner, Bind bind, const Buffers &...buffers) {
        addStep(std::move(inner), {buffers.location...},
                [bind, ... locations = buffers.location](const Frame &frame) -> Inner {
                    return bind(argsOf(frame), frame[locations]...);
                });
    }

    // The body's steps run only if holds(args), as for a pointer that may be null in one run and not in another.
    template <class Holds> void when(Holds holds, const std::function<void()> &body) {
        addConditional([holds](const Frame &frame) { return holds(argsOf(frame)); }, body);
    }

    Plan<Args> finish() {
        const std::shared_ptr<const Program> program = link();
        return {program->workspace, [program](const Args &given, Context context) { program->run(&given, context); }};
    }

    union {
        const Args args; // Has no value. Its members name the arguments.
    };

private:
    static const Args &argsOf(const Frame &frame) { return *static_cast<const Args *>(frame.args); }

    template <class Get> static RunScalar scalarOf(Get get) {
        if constexpr (std::is_floating_point_v<std::invoke_result_t<Get, const Frame &>>) {
            return {.real = std::move(get)};
        } else {
            return {.integer = std::move(get)};
        }
    }
};

template <class Problem> using BuilderFor = PlanBuilder<typename Problem::Args>;

// Ends a file at global scope, like BACKEND. It makes space::decompose(BuilderFor<Problem> &, const Problem &) serve
// every device that has no back end of its own for the problem.
#define DECOMPOSITION(space, Problem)                                                                                  \
    namespace infini::backends {                                                                                       \
    const Backend<space::Problem> space##_##Problem##_any(kAnyDevice,                                                  \
                                                          [](const Device &device, const space::Problem &problem) {    \
                                                              BuilderFor<space::Problem> plan(device);                 \
                                                              space::decompose(plan, problem);                         \
                                                              return plan.finish();                                    \
                                                          });                                                          \
    }

} // namespace infini
