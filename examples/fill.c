/* Fills one column of a matrix with a value that a double could not hold. */
#include <infiniop.h>

#include <inttypes.h>
#include <stdio.h>

static int fail(void) {
    fprintf(stderr, "%s\n", infiniGetLastError());
    return 1;
}

int main(void) {
    int64_t matrix[2][3] = {{0}};
    const size_t shape[] = {2};
    const ptrdiff_t strides[] = {3};
    infiniopHandle_t handle = NULL;
    infiniopTensorDescriptor_t column = NULL;
    infiniopFillDescriptor_t fill = NULL;
    if (infiniopCreateHandle(&handle) || infiniopCreateTensorDescriptor(&column, 1, shape, strides, INFINI_DTYPE_I64) ||
        infiniopCreateFillDescriptor(handle, &fill, column)) {
        return fail();
    }

    const int64_t value = INT64_MAX - 1;
    if (infiniopFill(fill, NULL, 0, matrix, &value, INFINI_DTYPE_I64, NULL)) return fail();
    printf("%" PRId64 " %" PRId64 "\n", matrix[1][0], matrix[1][1]);

    return infiniopDestroyFillDescriptor(fill) || infiniopDestroyTensorDescriptor(column) ||
           infiniopDestroyHandle(handle);
}
