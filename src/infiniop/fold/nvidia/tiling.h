// How a GPU's threads divide a fold between them.
#pragma once

#include "infiniop/fold/cuda/params.h"
#include "infiniop/fold/fold.h"

namespace infini::fold {

bool goesAcross(const Problem &problem);

// Whether every point of both loops is at a multiple of a pack, in every input.
bool startsAtPacks(const Problem &problem, const Loop &rows, const Loop &others);

Teams teamsAlong(const Problem &problem, int multiprocessors);
Cut cutOf(const Problem &problem, bool aligned);

Teams teamsAcross(const Problem &problem, int multiprocessors);
Columns columnsOf(const Problem &problem);

Teams teamsToMerge(int64_t outputs, int64_t parts);

} // namespace infini::fold
