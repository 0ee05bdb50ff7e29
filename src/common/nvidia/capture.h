// Keeps what a captured graph uses alive for as long as the graph.
#pragma once

#include "common/nvidia/driver.h"

#include <memory>

namespace infini::cuda {

// If the stream is capturing, its graph and every executable or copy made from that share ownership of the resource.
// Returns whether it is. The stream's context is current.
bool shareWithGraph(Stream stream, const std::shared_ptr<const void> &resource);

// Drops the shares of the graphs that are gone. The driver tells us of those on a thread that may not call it.
void releaseFromDestroyedGraphs();

} // namespace infini::cuda
