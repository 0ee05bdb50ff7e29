// Stands in for math_constants.h where there is no toolkit: its commonest names.
#pragma once

#define CUDART_INF_F __int_as_float(0x7F800000)
#define CUDART_NAN_F __int_as_float(0x7FFFFFFF)
#define CUDART_INF __longlong_as_double(0x7FF0000000000000LL)
#define CUDART_NAN __longlong_as_double(0x7FF8000000000000LL)
#define CUDART_PI 3.141592653589793
#define CUDART_PI_F 3.14159265F
#define CUDART_L2E 1.4426950408889634
#define CUDART_L2E_F 1.44269504F
#define CUDART_LN2 0.6931471805599453
#define CUDART_LN2_F 0.693147181F
