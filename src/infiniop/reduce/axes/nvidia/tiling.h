// How a GPU's threads divide a reduction between them.
#pragma once

#include "infiniop/reduce/axes/cuda/params.h"
#include "infiniop/reduce/axes/reduction.h"

namespace infini::reduction {

bool goesAcross(const Problem &problem);

// Whether every point of both loops is at a multiple of a pack, in every input.
bool startsAtPacks(const Problem &problem, const Loop &rows, const Loop &others);

Teams teamsAlong(const Problem &problem, int multiprocessors);
Cut cutOf(const Problem &problem, bool aligned);

// Where the terms are the columns of a dense matrix whose rows are not whole packs, several rows are read as one that
// is. This gives so many states for each output, which are then merged like parts.
int64_t rowsToJoin(const Problem &problem);
// Without the rows that are left over.
Problem withRowsJoined(const Problem &problem, int64_t rows);

Teams teamsAcross(const Problem &problem, int multiprocessors);
Columns columnsOf(const Problem &problem);

Teams teamsToMerge(int64_t outputs, int64_t parts);

} // namespace infini::reduction
