// The whole of `vocabulary.read` for a row of logits, while that row is in the processor's cache.
#include "vectors.h"

enum { SPAN = 256 };  // tokens. The CDF is inverted in two steps, a span and then a token.

typedef struct {
    const number *logits;
    int64_t size;
    float best, inverse_temperature;
} Row;

INLINE floats logits_at(const Row *row, int64_t at) {
    floats logits = load(row->logits + at, row->size - at);
    return row->size - at >= LANES ? logits : where(first_lanes(row->size - at), logits, all(-INFINITY));
}

INLINE floats scaled(const Row *row, floats logits) { return (logits - row->best) * row->inverse_temperature; }

// The token at which the weights come to `point`.
static int64_t draw(const Row *row, const double *spans, double point) {
    int64_t start = 0;
    for (; start + SPAN < row->size && point > *spans; start += SPAN) point -= *spans++;
    int64_t count = MIN(SPAN, row->size - start), token = 0;
    floats vectors[SPAN / LANES];
    for (int64_t at = 0; at < count; at += LANES) vectors[at / LANES] = weight(scaled(row, logits_at(row, start + at)));
    const float *weights = (const float *)vectors;
    double mass = 0, below = weights[0];
    for (int64_t at = 0; at < count; at++) mass += weights[at];
    for (point = MIN(point / *spans, 1) * mass; token + 1 < count && below < point;) below += weights[++token];
    return start + token;
}

static int64_t count_higher(const Row *row, float logit) {
    ints counts = {0};
    if (logit < row->best)
        for (int64_t at = 0; at < row->size; at += LANES) counts -= logits_at(row, at) > logit;
    return sum(__builtin_convertvector(counts, floats));
}

// Entries `starts[i]` up to `starts[i + 1]` are read from row `rows[i]`. With `uniforms`, their tokens are drawn.
void read_rows(int64_t threads, int64_t *tokens, int64_t *ranks, float *log_probs, float *entropies,
               const number *logits, const int64_t *rows, const int64_t *starts, const double *uniforms,
               int64_t count, int64_t size, float temperature) {
#pragma omp parallel for schedule(dynamic) num_threads(threads)
    for (int64_t i = 0; i < count; i++) {
        Row row = {logits + rows[i] * size, size, 0, 1 / temperature};
        floats best = all(-INFINITY);
        for (int64_t at = 0; at < size; at += LANES) best = larger(logits_at(&row, at), best);
        row.best = largest(best);

        double spans[size / SPAN + 1], total = 0, weighted = 0;
        for (int64_t start = 0; start < size; start += SPAN) {
            floats mass = {0}, moment = {0};
            for (int64_t at = start; at < MIN(start + SPAN, size); at += LANES) {
                floats log_weights = floored(scaled(&row, logits_at(&row, at))), weights = weight(log_weights);
                mass += weights, moment += weights * log_weights;
            }
            total += spans[start / SPAN] = sum(mass), weighted += sum(moment);
        }

        for (int64_t entry = starts[i]; entry < starts[i + 1]; entry++) {
            if (uniforms) tokens[entry] = draw(&row, spans, uniforms[entry] * total);
            floats logit = load(row.logits + tokens[entry], 1);
            ranks[entry] = 1 + count_higher(&row, logit[0]);
            log_probs[entry] = scaled(&row, logit)[0] - log(total);
            entropies[entry] = log(total) - weighted / total;
        }
    }
}
