#include "infiniop/core/creation.h"

#include <utility>

namespace infini {
namespace {

thread_local const Creation *untakenCreation = nullptr;

} // namespace

Creation::Creation(const Signature &signature, const Device &device, Tensors tensors, Planner planner,
                   const void *closure)
    : signature(signature), tensors(tensors), device_(device), planner_(planner), closure_(closure) {
    untakenCreation = this;
}

Creation::~Creation() { untakenCreation = nullptr; }

const Creation *Creation::take(const Device &device) {
    const bool isOurs = untakenCreation != nullptr && &untakenCreation->device_ == &device;
    return isOurs ? std::exchange(untakenCreation, nullptr) : nullptr;
}

} // namespace infini
