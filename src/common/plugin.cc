#include "common/plugin.h"

#include "common/registry.h"

const infini::Plugin *infini::findPlugin(infiniDevice_t type) {
    for (const Registration *entry = Registration::first(); entry != nullptr; entry = entry->next) {
        const auto *plugin = static_cast<const Plugin *>(entry->value);
        if (entry->service == nameOf<Plugin>() && plugin->table.type == type) return plugin;
    }
    return nullptr;
}
