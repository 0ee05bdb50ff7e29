#include <infiniop.h>

#include <stdio.h>
#include <stdlib.h>

static void check(infiniStatus_t status) {
    if (status == INFINI_STATUS_SUCCESS) return;
    fprintf(stderr, "%s\n", infiniGetLastError());
    exit(1);
}

int main(void) {
    float x[2] = {0, 1}, y[2];
    infiniopHandle_t handle;
    infiniopTensorDescriptor_t layout;
    infiniopSoftmaxDescriptor_t softmax;
    size_t size;
    check(infiniopCreateHandle(&handle));
    check(infiniopCreateTensorDescriptor(&layout, 1, (size_t[]){2}, NULL, INFINI_DTYPE_F32));

    check(infiniopCreateSoftmaxDescriptor(handle, &softmax, layout, layout, -1));
    check(infiniopGetSoftmaxWorkspaceSize(softmax, &size));
    void *workspace = malloc(size);
    check(infiniopSoftmax(softmax, workspace, size, y, x, NULL));
    check(infiniopDestroySoftmaxDescriptor(softmax));
    printf("%.3f %.3f\n", y[0], y[1]);

    free(workspace);
    check(infiniopDestroyTensorDescriptor(layout));
    check(infiniopDestroyHandle(handle));
    return 0;
}
