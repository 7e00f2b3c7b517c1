// The steps before and after the product of integers in LLM.int8() (arXiv:2208.07339), as bitsandbytes rounds them.
#include "vectors.h"

typedef int8_t bytes VECTOR_OF(int8_t);

// Adding a number whose last bit is float16's last bit rounds the rest away.
INLINE floats as_float16(floats x) {
    floats shift = larger((floats)((ints)x & 0x7F800000), all(0x1p-14f)) * 0x1.8p13f;
    return (x + shift) - shift;
}

// Scale each row to whole numbers up to 127, by its largest magnitude under the threshold. A column that reaches
// the threshold in any row is marked in `is_outlier`, which comes zeroed and padded to 16, and is left out.
void quantize(int64_t threads, int8_t *outputs, float *scales, int32_t *is_outlier, const number *inputs,
              int64_t rows, int64_t size, float threshold) {
    int64_t padded = (size + 15) / 16 * 16;
#pragma omp parallel num_threads(threads) if (rows > 16)
    {
        ints outliers[padded / LANES];
        memset(outliers, 0, sizeof outliers);
#pragma omp for
        for (int64_t row = 0; row < rows; row++) {
            floats best = {0};
            for (int64_t at = 0; at < size; at += LANES) {
                floats x = magnitude(as_float16(load(inputs + row * size + at, size - at)));
                outliers[at / LANES] |= x >= threshold;
                best = larger(where(x >= threshold, all(0), x), best);
            }
            scales[row] = largest(best);
        }
#pragma omp critical
        for (int64_t at = 0; at < size; at++) is_outlier[at] |= ((int32_t *)outliers)[at];
#pragma omp barrier
        memcpy(outliers, is_outlier, sizeof outliers);
#pragma omp for
        for (int64_t row = 0; row < rows; row++) {
            float factor = scales[row] ? 1 / scales[row] * 127 : 0;
            for (int64_t at = 0; at < size; at += LANES) {
                floats x = as_float16(load(inputs + row * size + at, size - at)) * factor;
                ints whole = __builtin_convertvector(nearest(where(outliers[at / LANES], all(0), x)), ints);
                bytes packed = __builtin_convertvector(whole, bytes);
                if (size - at >= LANES) memcpy(outputs + row * size + at, &packed, sizeof packed);
                else memcpy(outputs + row * size + at, &packed, size - at);
            }
        }
    }
}

void dequantize(int64_t threads, float *outputs, const int32_t *sums, const float *row_scales,
                const float *column_scales, int64_t rows, int64_t size) {
#pragma omp parallel for num_threads(threads) if (rows > 16)
    for (int64_t row = 0; row < rows; row++)
#pragma omp simd
        for (int64_t at = 0; at < size; at++)  // The last factor is 1 / 127^2, as bitsandbytes writes it.
            outputs[row * size + at] = sums[row * size + at] * (row_scales[row] * column_scales[at]) * 6.200124e-05f;
}
