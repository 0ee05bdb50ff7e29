#include "infiniop/devices/upload.h"

#include "infiniop/core/primitives.h"

namespace infini {

Plan<UploadArgs> planUpload(const Device &device, int count) {
    const bool isWrapped = &device.native() != &device; // Then it is to use the primitives alone.
    if (const auto *own = findService<Uploader>(toString(device.type)); own != nullptr && !isWrapped)
        return own->plan(device, count);
    const auto fill = planOn(device, primitives::Fill{sizeof(void *), Loop(DimsView(), {DimsView()})});
    return {
        fill.workspace, [count, fill](const UploadArgs &args, Context context) {
            for (int i = 0; i < count; ++i)
                fill.run({static_cast<void *>(args.table + i), reinterpret_cast<uintptr_t>(args.pointers[i])}, context);
        }};
}

} // namespace infini
