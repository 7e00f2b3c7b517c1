// The steps between a Llama-like layer's matrix products, each in one pass over memory.
// They round wherever transformers' operators do, so that bfloat16 stays what a server would compute.
#include "vectors.h"

#define EACH_ROW _Pragma("omp parallel for num_threads(threads) if (rows > 16)")

void rms_norm(int64_t threads, number *outputs, const number *inputs, const number *weights, int64_t rows,
              int64_t size, float epsilon) {
    EACH_ROW for (int64_t row = 0; row < rows; row++) {
        const number *input = inputs + row * size;
        floats squares = {0};
        for (int64_t at = 0; at < size; at += LANES) {
            floats x = load(input + at, size - at);
            squares += x * x;
        }
        float scale = 1 / sqrtf(sum(squares) / size + epsilon);
        for (int64_t at = 0; at < size; at += LANES) {
            floats normed = rounded(load(input + at, size - at) * scale);
            store(outputs + row * size + at, size - at, normed * load(weights + at, size - at));
        }
    }
}

// gates = silu(gates) * ups
void gate(int64_t threads, number *gates, const number *ups, int64_t rows, int64_t size) {
    EACH_ROW for (int64_t row = 0; row < rows; row++) {
        for (int64_t at = row * size, end = at + size; at < end; at += LANES) {
            floats x = load(gates + at, end - at);
            store(gates + at, end - at, rounded(x / (1 + weight(-x))) * load(ups + at, end - at));
        }
    }
}

// Rotary position embedding. inputs: (rows, heads, size). cosines and sines: (rows, size).
void rotate(int64_t threads, number *outputs, const number *inputs, const number *cosines, const number *sines,
            int64_t rows, int64_t heads, int64_t size) {
    int64_t half = size / 2;
    EACH_ROW for (int64_t row = 0; row < rows; row++) {
        const number *cosine = cosines + row * size, *sine = sines + row * size;
        for (int64_t head = row * heads * size; head < (row + 1) * heads * size; head += size)
            for (int64_t at = 0, left = half; left > 0; at += LANES, left -= LANES) {
                floats x = load(inputs + head + at, left), y = load(inputs + head + half + at, left);
                store(outputs + head + at, left,
                      rounded(x * load(cosine + at, left)) - rounded(y * load(sine + at, left)));
                store(outputs + head + half + at, left,
                      rounded(y * load(cosine + half + at, left)) + rounded(x * load(sine + half + at, left)));
            }
    }
}
