// One pass of a stable merge sort. A work-item makes `span` results, which divides the length of the new runs.

// With `width` 0 it sorts runs of RUN keys, by counting. Otherwise it merges pairs of runs of that width.
KERNEL sort(global long *positions, global long *keys, global const long *oldPositions, global const long *oldKeys,
            long rows, long length, long width, long span) {
    const long team = quotient(length + span - 1, span), row = quotient(ITEM, team);
    if (row >= rows) return;
    const long start = (ITEM - row * team) * span, end = min(length, start + span);
    positions += row * length, keys += row * length, oldKeys += row * length;

    if (width == 0) {
        const long first = start & -RUN, last = min(length, first + RUN);
        for (long i = start; i < end; ++i) {
            const long key = oldKeys[i];
            long place = first;
            for (long j = first; j < last; ++j) place += oldKeys[j] < key | (oldKeys[j] == key & j < i);
            keys[place] = key;
            positions[place] = i;
        }
        return;
    }

    // Merge path: a binary search finds how many of the earlier results come from the left run.
    oldPositions += row * length;
    const long first = start & -(2 * width), middle = min(length, first + width), last = min(length, middle + width);
    long left = max(first, start - (last - middle));
    for (long most = min(middle, start); left < most;) {
        const long probe = (left + most) / 2;
        if (oldKeys[probe] <= oldKeys[middle + start - probe - 1])
            left = probe + 1;
        else
            most = probe;
    }
    long right = middle + start - left;
    for (long i = start; i < end; ++i) {
        const bool takesLeft = right == last || (left < middle && oldKeys[left] <= oldKeys[right]);
        const long from = takesLeft ? left : right;
        left += takesLeft, right += !takesLeft;
        keys[i] = oldKeys[from];
        positions[i] = oldPositions[from];
    }
}
