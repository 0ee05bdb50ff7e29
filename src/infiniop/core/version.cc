#include <infiniop/version.h>

int infiniopGetVersion() { return INFINIOP_VERSION; }
