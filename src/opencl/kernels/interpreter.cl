// Runs any MAP or ROWS, for drivers that take longer to build a kernel than this takes to run a small one. It follows
// expression.cl, and CASES has a case for each operation.

typedef union {
    V(float) float_;
    V(long) long_;
    V(int) int_;
    V(F64) F64_;
} Register;

typedef struct {
    short operation, result, a, b, c, index, unused[2];
} Statement;

typedef global char *Data;

KERNEL interpret(Data d0, Data d1, Data d2, Data d3, Data d4, Data d5, Data d6, Data d7, Data d8, Data d9, Data d10,
                 Data d11, Data d12, Data d13, Data d14, Data d15, Table table, Walk walk, Scalars scalars) {
    const Data data[] = {d0, d1, d2, d3, d4, d5, d6, d7, d8, d9, d10, d11, d12, d13, d14, d15};
    Register r[REGISTERS];
    FIND_ROW();
    // A segment is its extent, its number of statements, and those. An extent of -1 ends the list.
    for (Table segment = table + walk.code; segment[0] >= 0; segment += 2 + 2 * segment[1]) {
        global const Statement *const first = (global const Statement *)(segment + 2), *const last = first + segment[1];
        const long stop = segment[0] == 1 ? end : start + 1;
        for (long at = start; at < stop; at += W) {
            const int count = (int)min(stop - at, (long)W);
            for (global const Statement *s = first; s < last; ++s) {
                switch (s->operation) { CASES }
            }
        }
    }
}
