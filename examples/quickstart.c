/* Runs LayerNorm on every device present, checks the result, and compares its speed with a plain copy. */
#include <infiniop.h>
#include <infinirt.h>

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

enum { ROWS = 8192, WIDTH = 4096, REPEATS = 10 };
static const size_t BYTES = sizeof(float) * ROWS * WIDTH;
static const float EPSILON = 1e-5F;

static void check(infiniStatus_t status) {
    if (status == INFINI_STATUS_SUCCESS) return;
    fprintf(stderr, "%s: %s\n", infiniStatusString(status), infiniGetLastError());
    exit(1);
}

static double largestError(const float *x, const float *y) {
    double largest = 0;
    for (size_t row = 0; row < ROWS; ++row, x += WIDTH, y += WIDTH) {
        double mean = 0;
        double variance = 0;
        for (int i = 0; i < WIDTH; ++i) mean += x[i] / (double)WIDTH;
        for (int i = 0; i < WIDTH; ++i) variance += (x[i] - mean) * (x[i] - mean) / WIDTH;
        const double deviation = sqrt(variance + EPSILON);
        for (int i = 0; i < WIDTH; ++i) {
            const double error = fabs(y[i] - (x[i] - mean) / deviation);
            if (error > largest || isnan(error)) largest = error;
        }
    }
    return largest;
}

typedef struct {
    infiniopLayerNormDescriptor_t norm;
    infiniopRearrangeDescriptor_t copy;
    void *x, *y, *workspace;
    size_t workspaceSize;
} Job;

static void runNorm(const Job *job) {
    check(
        infiniopLayerNorm(job->norm, job->workspace, job->workspaceSize, job->y, NULL, NULL, job->x, NULL, NULL, NULL));
}

static void runCopy(const Job *job) { check(infiniopRearrange(job->copy, job->y, job->x, NULL)); }

static float millisecondsOf(void (*run)(const Job *), const Job *job) {
    infinirtEvent_t start = NULL;
    infinirtEvent_t end = NULL;
    float total = 0;
    check(infinirtEventCreate(&start));
    check(infinirtEventCreate(&end));
    run(job);
    check(infinirtEventRecord(start, NULL));
    for (int i = 0; i < REPEATS; ++i) run(job);
    check(infinirtEventRecord(end, NULL));
    check(infinirtEventSynchronize(end));
    check(infinirtEventElapsedTime(&total, start, end));
    check(infinirtEventDestroy(start));
    check(infinirtEventDestroy(end));
    return total / REPEATS;
}

static int runOn(infiniDevice_t device, int id, const float *input, float *output) {
    infiniopHandle_t handle = NULL;
    const char *description = NULL;
    check(infinirtSetDevice(device, id));
    check(infiniopCreateHandle(&handle));
    check(infiniopGetHandleDescription(handle, &description));

    /* 1. Create: this validates the tensors and, on a GPU, compiles the kernel or finds it in the cache. */
    Job job = {0};
    const size_t shape[] = {ROWS, WIDTH};
    infiniopTensorDescriptor_t matrix = NULL;
    check(infiniopCreateTensorDescriptor(&matrix, 2, shape, NULL, INFINI_DTYPE_F32));
    check(infiniopCreateLayerNormDescriptor(handle, &job.norm, matrix, NULL, NULL, matrix, NULL, NULL, EPSILON));
    check(infiniopCreateRearrangeDescriptor(handle, &job.copy, matrix, matrix));
    check(infiniopDestroyTensorDescriptor(matrix));

    /* 2. Size the workspace. */
    check(infiniopGetLayerNormWorkspaceSize(job.norm, &job.workspaceSize));
    check(infinirtMalloc(&job.workspace, job.workspaceSize));
    check(infinirtMalloc(&job.x, BYTES));
    check(infinirtMalloc(&job.y, BYTES));
    check(infinirtMemcpy(job.x, input, BYTES, INFINIRT_MEMCPY_H2D));

    /* 3. Run. */
    const float copyTime = millisecondsOf(runCopy, &job);
    const float normTime = millisecondsOf(runNorm, &job);
    check(infinirtMemcpy(output, job.y, BYTES, INFINIRT_MEMCPY_D2H));
    const double error = largestError(input, output);
    const int correct = error < 1e-5;
    printf("%s\n  LayerNorm %d x %d in F32: %.3f ms, %.0f GB/s, %.0f%% of copy bandwidth; %s (largest error %.1e)\n",
           description, ROWS, WIDTH, normTime, 2e-6 * (double)BYTES / normTime, 100 * copyTime / normTime,
           correct ? "correct" : "WRONG", error);

    /* 4. Destroy. */
    check(infiniopDestroyLayerNormDescriptor(job.norm));
    check(infiniopDestroyRearrangeDescriptor(job.copy));
    check(infiniopDestroyHandle(handle));
    check(infinirtFree(job.workspace));
    check(infinirtFree(job.x));
    check(infinirtFree(job.y));
    return correct;
}

/* With no argument it runs on every device of InfiniCore's kinds; with one, such as "opencl", on those of that kind. */
int main(int argc, char **argv) {
    void *input = NULL;
    void *output = NULL;
    check(infinirtMalloc(&input, BYTES));
    check(infinirtMalloc(&output, BYTES));
    /* A mean that dwarfs the deviation, where a one-pass variance would fail. */
    for (size_t i = 0; i < (size_t)ROWS * WIDTH; ++i)
        ((float *)input)[i] = 1e4F + (float)(i * 2654435761U % 1009) / 300;

    const infinirtDeviceTypeInfo_t *types = NULL;
    size_t kinds = 0;
    int correct = 1, devices = 0;
    check(infinirtListDeviceTypes(&types, &kinds));
    for (size_t i = 0; i < kinds; ++i) {
        if (argc > 1 ? strcasecmp(argv[1], types[i].name) != 0 : types[i].type >= INFINI_DEVICE_TYPE_COUNT) continue;
        int count = 0;
        check(infinirtGetDeviceCount(types[i].type, &count));
        for (int id = 0; id < count; ++id, ++devices) correct &= runOn(types[i].type, id, input, output);
    }
    if (devices == 0) fprintf(stderr, "There is no device of the kind %s.\n", argv[1]);

    check(infinirtSetDevice(INFINI_DEVICE_CPU, 0));
    check(infinirtFree(input));
    check(infinirtFree(output));
    return correct && devices > 0 ? 0 : 1;
}
