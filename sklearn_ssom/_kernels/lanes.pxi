# Choices and functions that work lane by lane on the types of vectors.pxi.

cdef extern from *:
    """
    #ifdef __GNUC__
    #define PICK(mask, yes, no) ((__typeof__(yes)) ( \\
        ((mask) & (__typeof__(mask)) (yes)) | (~(mask) & (__typeof__(mask)) (no))))
    #else
    #define PICK(mask, yes, no) ((mask) ? (yes) : (no))
    #endif
    static CYTHON_INLINE floats as_floats(float value) { return value - (floats) {0}; }
    static CYTHON_INLINE doubles as_doubles(double value) { return value - (doubles) {0}; }
    static CYTHON_INLINE floats lesser(floats a, floats b) { return PICK(a < b, a, b); }
    static CYTHON_INLINE doubles where_less(doubles a, doubles b, doubles yes, doubles no) {
        return PICK(a < b, yes, no);
    }
    #if defined(__AVX512F__)
    #include <immintrin.h>
    #define greater(a, b) ((doubles) _mm512_max_pd(a, b))
    #elif defined(__AVX2__)
    #include <immintrin.h>
    #define greater(a, b) ((doubles) _mm256_max_pd(a, b))
    #else
    #define greater(a, b) where_less(b, a, a, b)
    #endif
    static CYTHON_INLINE floats soft_minimum(floats a, floats b) {
        floats least = lesser(a, b);
        /* exp(-gap) is the 16th power of a Taylor series, and log1p an inverse tanh series. */
        floats x = lesser(a + b - least - least, as_floats(16.f)) * -0.0625f;
        floats e = 1.f + x * (1.f + x * (.5f + x * (1.f / 6 + x * (1.f / 24 + x * (1.f / 120)))));
        e *= e; e *= e; e *= e; e *= e;
        floats s = e / (2.f + e), t = s * s;
        return least - s * (2.f + t * (2.f / 3 + t * (2.f / 5 + t * (2.f / 7 + t * (2.f / 9)))));
    }
    #ifdef __GNUC__
    typedef unsigned long long wholes VECTOR;
    static CYTHON_INLINE doubles exponential(doubles x) {
        /* Adding 1.5 * 2^52 rounds to a whole power of two, which is left in the low bits. */
        doubles shifted = x * 1.4426950408889634 + 6755399441055744.;
        doubles r = x - (shifted - 6755399441055744.) * 0.6931471805599453, s = r * r;
        doubles even = 1. + s * (.5 + s * (1. / 24 + s * (1. / 720 + s * (1. / 40320))));
        doubles odd = 1. + s * (1. / 6 + s * (1. / 120 + s * (1. / 5040 + s * (1. / 362880))));
        return (doubles) ((wholes) (even + r * odd) + ((wholes) shifted << 52));
    }
    #else
    #define exponential exp
    #endif
    """
    # exp(x) for x from -700 to 700, within 1e-11 of its size.
    doubles exponential(doubles x) noexcept nogil
    floats as_floats(float value) noexcept nogil
    doubles as_doubles(double value) noexcept nogil
    # b where either is NaN.
    floats lesser(floats a, floats b) noexcept nogil
    doubles where_less(doubles a, doubles b, doubles yes, doubles no) noexcept nogil
    doubles greater(doubles a, doubles b) noexcept nogil
    # -log(exp(-a) + exp(-b)), within 1e-5.
    floats soft_minimum(floats a, floats b) noexcept nogil
