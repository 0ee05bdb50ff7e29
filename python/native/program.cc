#include "program.h"

#include <algorithm>

namespace infini::python {
namespace {

// Throws if not even a copy could have it.
bool hasLayout(const Array &array, const Binding::Layout &layout) {
    const auto &[dtype, shape, strides] = layout;
    if (!std::ranges::equal(array.shape, shape))
        throw Failure{INFINI_STATUS_BAD_TENSOR_SHAPE, "a tensor lacks the shape that it was traced with"};
    if (array.dtype->name != dtype) return false;
    int64_t dense = 1;
    for (size_t d = shape.size(); d-- > 0; dense *= shape[d]) {
        if (shape[d] > 1 && (array.strides != nullptr ? array.strides[d] : dense) != strides[d])
            return array.elements() == 0;
    }
    return true;
}

} // namespace

Subroutine::Subroutine(nb::handle plan, const std::string &device, const nb::tuple &values, std::vector<int> operands)
    : Routine(plan, Place::named(device)), operands(std::move(operands)), gathered(steps.size()) {
    std::vector<PyObject *> items;
    for (const nb::handle value : values) items.push_back(value.ptr());
    for (size_t i = 0; i < steps.size(); ++i) steps[i].gather(gathered[i], items);
}

nb::object Program::run(const Binding &binding, const nb::sequence &given) const {
    constexpr size_t kMostKept = size_t{1} << 30; // A prompt's activations would otherwise fault in every page anew.
    constexpr size_t kFewestReplayed = 4;
    Site site;
    std::vector<char *> buffers;
    buffers.reserve(inputs.size() + outputs.size() + binding.slots.size());
    for (const int layout : inputs) {
        const nb::object object = given[buffers.size()];
        const Kind *kind = Kind::of(object);
        if (kind == nullptr) throw nb::type_error("need a tensor");
        const Array array = site.import(object, *kind);
        if (!hasLayout(array, binding.layouts.at(layout))) return nb::int_(buffers.size());
        buffers.push_back(static_cast<char *>(array.data));
    }
    nb::list results;
    for (const int allocator : outputs) {
        const nb::object made = binding.allocators.at(allocator)();
        buffers.push_back(static_cast<char *>(site.importNew(made)));
        results.append(made);
    }
    if (site.place != place)
        throw Failure{INFINI_STATUS_BAD_PARAM, "a tensor is on " + site.place.name() + ", not on " + place.name()};

    size_t workspaceBytes = 0;
    for (const Binding::Kind &kind : binding.kinds)
        workspaceBytes = std::max(workspaceBytes, kind.first->workspaceBytes);
    const size_t arenaBytes = binding.slots.back() + workspaceBytes + 1;
    HostScratch scratch;
    const nb::object deviceArena = place.isCpu() ? nb::object() : allocateBytes(arenaBytes);
    auto *arena =
        static_cast<char *>(place.isCpu() ? scratch.take(arenaBytes, kMostKept) : site.importNew(deviceArena));
    for (const size_t start : binding.slots) buffers.push_back(arena + start);

    const auto launch = [&](std::span<const Call> some, void *stream) {
        Routine::Bases bases{};
        for (const Call &call : some) {
            const auto &[routine, offsets] = binding.kinds[call.first];
            for (size_t position = 0; position < routine->operands.size(); ++position) {
                const int operand = routine->operands[position];
                char *buffer = operand >= 0 ? buffers[call.second[operand]] : nullptr;
                bases[position] = buffer != nullptr ? buffer + offsets[operand] : nullptr;
            }
            routine->run(routine->gathered.data(), bases, buffers.back(), stream);
        }
    };
    {
        const nb::gil_scoped_release released;
        // The first call is always made, since it reports any bad index of an earlier run.
        const std::span<const Call> all(calls);
        const size_t direct = replays && all.size() >= kFewestReplayed ? 1 : all.size();
        launch(all.first(direct), site.stream);
        if (direct < all.size())
            binding.replays->run(buffers, place.id, site.stream, [&](void *stream) { launch(all.subspan(1), stream); });
    }
    return results;
}

} // namespace infini::python
