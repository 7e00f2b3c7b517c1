// Vectors of floats as wide as the processor's, read from and written to tensors of the model's precision.
#pragma once
#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#if defined(__AVX512F__)
#define LANES 16
#elif defined(__AVX__)
#define LANES 8
#else
#define LANES 4
#endif

#define INLINE static inline __attribute__((always_inline))
#define VECTOR_OF(type) __attribute__((vector_size(LANES * sizeof(type))))
#define MIN(a, b) ((a) < (b) ? (a) : (b))

typedef float floats VECTOR_OF(float);
typedef int32_t ints VECTOR_OF(int32_t);
typedef uint32_t bits VECTOR_OF(uint32_t);

// A comparison of vectors gives a mask: -1 in each lane where it holds, and else 0.
INLINE floats where(ints mask, floats yes, floats no) { return (floats)((mask & (ints)yes) | (~mask & (ints)no)); }
INLINE floats all(float value) { return value - (floats){0}; }
INLINE floats larger(floats a, floats b) { return where(a > b, a, b); }
INLINE floats magnitude(floats x) { return (floats)((ints)x & INT32_MAX); }

INLINE ints first_lanes(int64_t count) {
    static const int32_t numbers[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    ints lanes;
    memcpy(&lanes, numbers, sizeof lanes);
    return lanes < (int32_t)MIN(count, LANES);
}

INLINE float sum(floats x) {
    float total = 0;
    for (int lane = 0; lane < LANES; lane++) total += x[lane];
    return total;
}

INLINE float largest(floats x) {
    float best = x[0];
    for (int lane = 1; lane < LANES; lane++) best = x[lane] > best ? x[lane] : best;
    return best;
}

// To the nearest whole number, ties to even, for magnitudes under 2^22.
INLINE floats nearest(floats x) { return (x + 0x1.8p23f) - 0x1.8p23f; }

// exp(x) = 2^n exp(r), with r so small that Taylor's series is exact to float32. A NaN stays one.
INLINE floats exponential(floats x) {
    x = where(x < -87, all(-87), where(x > 88, all(88), x));
    floats n = nearest(x * (float)M_LOG2E);
    floats r = x - n * 0x1.63p-1f - n * (float)(M_LN2 - 0x1.63p-1);
    floats tail = 1.f / 24 + r * (1.f / 120 + r * (1.f / 720 + r * (1.f / 5040)));
    floats series = 1 + r * (1 + r * (1.f / 2 + r * (1.f / 6 + r * tail)));
    return series * (floats)((__builtin_convertvector(n, ints) + 127) << 23);
}

// Below exp(-60) a weight changes no sum, and denormal numbers would slow a CPU a hundredfold.
INLINE floats floored(floats log_weight) { return where(log_weight < -60, all(-60), log_weight); }
INLINE floats weight(floats log_weight) { return exponential(floored(log_weight)); }

#ifdef BFLOAT16
typedef uint16_t number;
typedef uint16_t numbers VECTOR_OF(uint16_t);
INLINE floats rounded(floats x) {
    bits even = (bits)x + 0x7FFF + ((bits)x >> 16 & 1);
    return where(x == x, (floats)(even & 0xFFFF0000), all(NAN));
}
INLINE floats widened(numbers x) { return (floats)(__builtin_convertvector(x, bits) << 16); }
INLINE numbers narrowed(floats x) { return __builtin_convertvector((bits)rounded(x) >> 16, numbers); }
#else
typedef float number;
typedef floats numbers;
INLINE floats rounded(floats x) { return x; }
INLINE floats widened(numbers x) { return x; }
INLINE numbers narrowed(floats x) { return x; }
#endif

// `left` is how many numbers remain in the row. Lanes past its end are read as 0, and are not written.
INLINE floats load(const number *from, int64_t left) {
    numbers whole, part = {0};
    if (left >= LANES) return memcpy(&whole, from, sizeof whole), widened(whole);
    memcpy(&part, from, left * sizeof(number));
    return widened(part);
}

INLINE void store(number *to, int64_t left, floats x) {
    numbers whole = narrowed(x);
    if (left >= LANES) memcpy(to, &whole, sizeof whole);
    else for (int lane = 0; lane < left; lane++) to[lane] = whole[lane];
}
