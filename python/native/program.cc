#include "program.h"

#include <algorithm>
#include <utility>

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
    constexpr size_t kFewestReplayed = 4, kAlignment = 256;
    const auto laneOf = [&](size_t call) { return branches.empty() ? 0 : branches[call].first; };
    Site site;
    std::vector<char *> buffers;
    buffers.reserve(inputs.size() + outputs.size() + binding.slots.size());
    for (const int layout : inputs) {
        const nb::object object = given[buffers.size()];
        const Kind *kind = Kind::of(object);
        if (kind == nullptr) throw nb::type_error("need a tensor");
        const Array array = site.importGuarded(object, *kind);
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

    // Each lane has a workspace, after the slots.
    std::vector<size_t> workspaces(1, 0);
    for (size_t i = 0; i < calls.size(); ++i) {
        workspaces.resize(std::max(workspaces.size(), laneOf(i) + 1));
        workspaces[laneOf(i)] = std::max(workspaces[laneOf(i)], binding.kinds[calls[i].first].first->workspaceBytes);
    }
    size_t arenaBytes = binding.slots.back();
    for (size_t &start : workspaces)
        start = std::exchange(arenaBytes, arenaBytes + (start / kAlignment + 1) * kAlignment);
    HostScratch scratch;
    const nb::object deviceArena = place.isCpu() ? nb::object() : allocateBytes(arenaBytes);
    auto *arena =
        static_cast<char *>(place.isCpu() ? scratch.take(arenaBytes, kMostKept) : site.importNew(deviceArena));
    for (const size_t start : binding.slots) buffers.push_back(arena + start);

    Routine::Bases bases{};
    const auto launch = [&](size_t position, void *stream) {
        const auto &[kind, operands] = calls[position];
        const auto &[routine, offsets] = binding.kinds[kind];
        for (size_t i = 0; i < routine->operands.size(); ++i) {
            const int operand = routine->operands[i];
            char *buffer = operand >= 0 ? buffers[operands[operand]] : nullptr;
            bases[i] = buffer != nullptr ? buffer + offsets[operand] : nullptr;
        }
        routine->run(routine->gathered.data(), bases, arena + workspaces[laneOf(position)], stream);
    };
    const bool replays = branches.size() >= kFewestReplayed;
    if (replays) onDevice(place, [] { check(infinirtPollAsyncError()); }); // As each call would.
    {
        const nb::gil_scoped_release released;
        if (replays) binding.replays->run(buffers, place.id, site.stream, {branches, launch});
        for (size_t i = 0; i < calls.size() && !replays; ++i) launch(i, site.stream);
    }
    return results;
}

} // namespace infini::python
