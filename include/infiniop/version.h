#ifndef INFINIOP_VERSION_H
#define INFINIOP_VERSION_H

#include "../infinicore.h"

/* The build and the Python package read the version from these three lines. */
#define INFINIOP_VERSION_MAJOR 0
#define INFINIOP_VERSION_MINOR 2
#define INFINIOP_VERSION_PATCH 0

/** The version of these headers as one number: 10203 for 1.2.3. */
#define INFINIOP_VERSION (INFINIOP_VERSION_MAJOR * 10000 + INFINIOP_VERSION_MINOR * 100 + INFINIOP_VERSION_PATCH)

/** The INFINIOP_VERSION of the library that is loaded, which may be newer than the headers. */
__INFINI_C __export int infiniopGetVersion(void);

#endif
