#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>

#include <stdio.h>

static int show(const char *text) {
    puts(text);
    return fflush(stdout);
}

static int push(const char *name) { return show(name); }
static int pop(void) { return show("end"); }

int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t exportTable) {
    const NvtxExportTableCallbacks *callbacks = exportTable(NVTX_ETID_CALLBACKS);
    NvtxFunctionTable functions = NULL;
    unsigned count = 0;
    callbacks->GetModuleFunctionTable(NVTX_CB_MODULE_CORE, &functions, &count);
    *functions[NVTX_CBID_CORE_RangePushA] = (NvtxFunctionPointer)push;
    *functions[NVTX_CBID_CORE_RangePop] = (NvtxFunctionPointer)pop;
    return 1;
}
