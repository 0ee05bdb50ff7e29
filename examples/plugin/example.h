/* A complete device, which the host's processor emulates. It is written to be read, and makes no attempt at speed. */
#ifndef EXAMPLE_H
#define EXAMPLE_H

#include <infiniop/plugin.h>

enum { EXAMPLE_TYPE = 100, MOST_TENSORS = 16, MOST_DIMENSIONS = 64 };

extern const infiniopPluginHost_t *host;

/* Its addresses lie beyond the host's, so that the library would crash if it ever read or wrote through one. */
#define ADDRESS_SPACE ((uintptr_t)1 << 54)
static inline char *hostAddressOf(const void *address) {
    return (char *)((uintptr_t)address - ADDRESS_SPACE); /* NOLINT(performance-no-int-to-ptr) */
}

typedef struct {
    infiniDtype_t dtype;
    int rank, bytes;
    int64_t shape[MOST_DIMENSIONS], strides[MOST_DIMENSIONS];
} Tensor;

typedef struct {
    infiniopProblem_t problem; /* Without what it points to. */
    Tensor tensors[MOST_TENSORS];
    double epsilon;
    infiniopInstruction_t instructions[];
} Kernel;

/* elements.c. A value is a real if the dtype is floating-point, and otherwise an integer. */
int sizeOf(infiniDtype_t dtype);
int isFloat(infiniDtype_t dtype);
double roundTo(infiniDtype_t dtype, double x);
/* `data` is the device's address, and `offset` counts elements. */
infiniopValue_t load(const Tensor *tensor, const void *data, int64_t offset);
void store(const Tensor *tensor, void *data, int64_t offset, infiniopValue_t value);
/* Of the dimensions from `first` up to `end`: their number of elements, and the offset of one in row-major order. */
int64_t countOf(const Tensor *tensor, int first, int end);
int64_t offsetOf(const Tensor *tensor, int first, int end, int64_t number);

/* map.c */
size_t workspaceOfMap(const Kernel *kernel);
void runMap(const Kernel *kernel, void *const *data, const infiniopValue_t *scalars, void *workspace);

/* kernels.c */
infiniStatus_t createKernel(int device, const infiniopProblem_t *problem, void **made, size_t *workspaceSize);
infiniStatus_t runKernel(void *made, void *const *data, const infiniopValue_t *scalars, void *workspace,
                         infinirtStream_t stream);

#endif
