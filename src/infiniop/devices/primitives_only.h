#pragma once

#include "infiniop/core/device.h"

namespace infini {

// The device as a new one would start: with the eight primitives, and decompositions for all else.
std::unique_ptr<Device> withPrimitivesOnly(std::unique_ptr<Device> device);

// The name under which a primitive is registered for such a device.
inline constexpr std::string_view kPrimitivesOnly = "primitives only";

template <class Primitive> struct Forwarded : Backend<Primitive> {
    Forwarded() noexcept
        : Backend<Primitive>(kPrimitivesOnly, [](const Device &device, const Primitive &problem) {
              return planOn(device.native(), problem);
          }) {}
};

} // namespace infini
