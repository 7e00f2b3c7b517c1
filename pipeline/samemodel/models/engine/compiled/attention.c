// Attention in a tree: each query attends to the keys of its node and of that node's ancestors.
//
// A vector holds one number from each of LANES neighbouring queries. Neighbours share most of their ancestors,
// so each key is read once for all of them, and is masked in the lanes whose path it is not on.
#include "vectors.h"

enum { BLOCK = 32, AT_ONCE = 8 };  // keys between updates of the softmax; sums that are kept in registers

typedef struct {
    const int64_t *parents, *positions;  // of each node. A parent has a lower number, and a root's is -1.
    int64_t window;
    ints cursors;                        // each lane's next node, on its way to the root
    ints oldest;                         // the first position in each lane's window
    int32_t next;                        // the highest cursor
} Walk;

INLINE int32_t highest(ints cursors) {
    int32_t best = -1;
    for (int lane = 0; lane < LANES; lane++) best = cursors[lane] > best ? cursors[lane] : best;
    return best;
}

// Step past the walk's next node, and return the lanes whose path it is on.
INLINE ints step(Walk *walk) {
    int32_t node = walk->next, parent = walk->parents[node];
    ints on_path = walk->cursors == node, is_last = walk->oldest >= (int32_t)walk->positions[node];
    walk->cursors = (on_path & (is_last | parent)) | (~on_path & walk->cursors);
    walk->next = parent == node - 1 && !walk->window ? parent : highest(walk->cursors);
    return on_path;
}

INLINE void prefetch(const number *from, int64_t size) {
    for (int64_t at = 0; at < size; at += 64 / sizeof(number)) __builtin_prefetch(from + at);
}

// Copy a key or value of `size` numbers, as floats.
INLINE void widen(floats *to, const number *from, int64_t size) {
    for (int64_t at = 0; at < size; at += LANES) *to++ = load(from + at, size - at);
}

// sums[row] += the sum over terms of vectors[term] * matrix[row * row_stride + term * term_stride]
INLINE void multiply(floats *sums, int64_t rows, const floats *vectors, int64_t terms, const void *matrix,
                     int64_t row_stride, int64_t term_stride) {
    for (int64_t row = 0; row < rows; row += AT_ONCE) {
        floats kept[AT_ONCE];
        for (int i = 0; i < AT_ONCE; i++) kept[i] = sums[row + i];
        const float *factors = (const float *)matrix + row * row_stride;
        for (int64_t term = 0; term < terms; term++, factors += term_stride)
            for (int i = 0; i < AT_ONCE; i++) kept[i] += vectors[term] * factors[i * row_stride];
        for (int i = 0; i < AT_ONCE; i++) sums[row + i] = kept[i];
    }
}

// queries: (count, heads, group, size), of the nodes `asking`. keys: (nodes, heads, size).
// values: (nodes, heads, value_size). sinks: (heads, group), or NULL. A window or softcap of 0 is none.
void attend(int64_t threads, number *outputs, const number *queries, const number *keys, const number *values,
            const int64_t *parents, const int64_t *positions, const int64_t *asking, const float *sinks,
            int64_t count, int64_t heads, int64_t group, int64_t size, int64_t value_size, int64_t window,
            float scale, float softcap) {
    int64_t width = ((size > value_size ? size : value_size) + 15) / 16 * 16;
#pragma omp parallel for collapse(2) schedule(dynamic) num_threads(threads)
    for (int64_t start = 0; start < count * group; start += LANES)
        for (int64_t head = 0; head < heads; head++) {
            floats query[size], output[width], block_keys[BLOCK][width / LANES], block_values[BLOCK][width / LANES];
            memset(output, 0, sizeof output);
            memset(block_values, 0, sizeof block_values);
            Walk walk = {parents, positions, window};
            floats best = all(-1e30f), total = all(0);
            int64_t rows[LANES];
            for (int lane = 0; lane < LANES; lane++) {
                int64_t index = MIN(start + lane, count * group - 1), token = index / group;
                rows[lane] = (token * heads + head) * group + index % group;
                walk.cursors[lane] = asking[token];
                walk.oldest[lane] = window ? positions[asking[token]] - window + 1 : -1;
                if (sinks) best[lane] = sinks[head * group + index % group], total[lane] = 1;
                widen(block_keys[lane], queries + rows[lane] * size, size);
                for (int64_t at = 0; at < size; at++) query[at][lane] = ((float *)block_keys[lane])[at] * scale;
            }

            for (walk.next = highest(walk.cursors); walk.next >= 0;) {
                ints on_path[BLOCK];
                floats logits[BLOCK] = {0}, before = best;
                int64_t places[BLOCK];
                int taken = 0;
                for (; taken < BLOCK && walk.next >= 0; taken++) {
                    places[taken] = walk.next * heads + head;
                    prefetch(keys + places[taken] * size, size);
                    prefetch(values + places[taken] * value_size, value_size);
                    on_path[taken] = step(&walk);
                }
                for (int key = 0; key < taken; key++) widen(block_keys[key], keys + places[key] * size, size);
                for (int key = taken; key % AT_ONCE; key++) memset(block_keys[key], 0, sizeof block_keys[key]);
                multiply(logits, taken, query, size, block_keys, width, 1);
                for (int key = 0; key < taken; key++) {
                    if (softcap) logits[key] = softcap - 2 * softcap / (1 + exponential(2 / softcap * logits[key]));
                    best = where(on_path[key], larger(logits[key], best), best);
                }
                floats kept = weight(before - best);
                total *= kept;
                for (int64_t at = 0; at < value_size; at++) output[at] *= kept;
                for (int key = 0; key < taken; key++)
                    total += logits[key] = where(on_path[key], weight(logits[key] - best), all(0));
                for (int key = 0; key < taken; key++)
                    widen(block_values[key], values + places[key] * value_size, value_size);
                multiply(output, value_size, logits, taken, block_values, 1, width);
            }

            for (int64_t at = 0; at < value_size; at++) {
                numbers result = narrowed(output[at] / total);
                for (int lane = 0; lane < LANES; lane++) outputs[rows[lane] * value_size + at] = result[lane];
            }
        }
}
