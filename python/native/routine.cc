#include "routine.h"

namespace infini::python {

Routine::Routine(nb::handle plan, Place place)
    : arguments(nb::len(nb::handle(plan.attr("arguments")))),
      temporaryBytes(nb::cast<size_t>(plan.attr("temporary_bytes"))), workspaceBytes(temporaryBytes) {
    if (arguments > kMostArguments) throw nb::type_error("the number of arguments is wrong");
    for (const nb::handle description : plan.attr("steps")) {
        const Step &step = steps.emplace_back(description, handleOf(place));
        if (warmedHandle != nullptr) static_cast<void>(Step(description, warmedHandle));
        workspaceBytes = std::max(workspaceBytes, temporaryBytes + step.workspaceBytes);
    }
}

void Routine::run(const StepArguments *gathered, Bases &bases, void *workspace, void *stream) const {
    bases[arguments] = workspace;
    void *free = workspace != nullptr ? static_cast<char *>(workspace) + temporaryBytes : nullptr;
    for (const Step &step : steps) check(step.run(*gathered++, bases.data(), free, stream));
}

void *HostScratch::take(size_t bytes, size_t mostKept) {
    constexpr size_t kCacheLine = 64;
    thread_local std::unique_ptr<std::byte[]> kept;
    thread_local size_t keptBytes = 0;
    auto &owner = bytes > std::max(mostKept, keptBytes) ? own_ : kept;
    if (bytes > keptBytes) {
        owner = std::make_unique_for_overwrite<std::byte[]>(bytes + kCacheLine);
        if (bytes <= mostKept) keptBytes = bytes;
    }
    return owner.get() + (kCacheLine - reinterpret_cast<uintptr_t>(owner.get()) % kCacheLine);
}

} // namespace infini::python
