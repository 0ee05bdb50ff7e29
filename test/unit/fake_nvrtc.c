/* A stand-in for NVRTC 12.MINOR that knows ARCHITECTURES. It compiles nothing, and prints what it was asked for. */
#include <stdio.h>
#include <string.h>

static const int kKnown[] = {ARCHITECTURES};

int nvrtcVersion(int *major, int *minor) { return *major = 12, *minor = MINOR, 0; }
int nvrtcGetNumSupportedArchs(int *count) { return *count = sizeof(kKnown) / sizeof(int), 0; }
int nvrtcGetSupportedArchs(int *known) { return memcpy(known, kKnown, sizeof(kKnown)), 0; }
int nvrtcGetCUBINSize(void *program, size_t *size) { return *size = 1, 0; }
int nvrtcGetLoweredName(void *program, const char *name, const char **symbol) { return *symbol = name, 0; }

int nvrtcCompileProgram(void *program, int count, const char *const *options) {
    for (int i = 0; i < count; ++i) {
        if (strstr(options[i], "architecture") != NULL) printf("12.%d %s\n", MINOR, strchr(options[i], '=') + 1);
    }
    return 0;
}

int nvrtcAddNameExpression(void) { return 0; }
int nvrtcCreateProgram(void) { return 0; }
int nvrtcDestroyProgram(void) { return 0; }
int nvrtcGetCUBIN(void) { return 0; }
int nvrtcGetErrorString(void) { return 0; }
int nvrtcGetProgramLog(void) { return 0; }
int nvrtcGetProgramLogSize(void) { return 0; }
