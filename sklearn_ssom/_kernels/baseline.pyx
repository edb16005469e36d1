include "simd.pxi"
