# SIMD vectors as Cython number types. Arithmetic on them works lane by lane, and a scalar operand
# of the element type is spread over all lanes. Without GCC's vector types there is one lane.

cdef extern from *:
    """
    #if defined(__AVX512F__)
    #define VECTOR_BYTES 64
    #elif defined(__AVX2__)
    #define VECTOR_BYTES 32
    #else
    #define VECTOR_BYTES 16
    #endif
    #ifdef __GNUC__
    #define VECTOR __attribute__((vector_size(VECTOR_BYTES), aligned(4), may_alias))
    #undef CYTHON_INLINE
    #define CYTHON_INLINE inline __attribute__((always_inline))
    #else
    #define VECTOR
    #endif
    typedef float floats VECTOR;
    typedef double doubles VECTOR;
    typedef int ints VECTOR;
    enum { FLOAT_LANES = sizeof(floats) / 4, DOUBLE_LANES = sizeof(doubles) / 8 };
    """
    ctypedef float floats
    ctypedef double doubles
    ctypedef int ints
    enum:
        FLOAT_LANES
        DOUBLE_LANES

LANES = FLOAT_LANES
