#include "common/registry.h"

std::atomic<const infini::Registration *> *infinirtRegistry() {
    static constinit std::atomic<const infini::Registration *> first = nullptr;
    return &first;
}
