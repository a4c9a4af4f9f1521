/* Products of 4-bit weights and 8-bit activations, for processors with AVX-512 VNNI.
 *
 * The engine's wheel is built for AVX2, and spends nine tenths of its time in the four functions at
 * the end of this file. Loaded before the wheel, these take their place. They read the same layouts
 * and add up the same integers, so the results differ only in rounding, which `kernels.py` checks.
 */
#include <immintrin.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define INLINE static inline __attribute__((always_inline))
#define EACH(name, count) _Pragma("GCC unroll 16") for (int name = 0; name < (count); name++)

/* A tile of ROWS tokens by VECTORS times 16 outputs fills the registers. SLAB blocks of unpacked
 * weights for those outputs fill half of the first cache. */
enum { ROWS = 4, VECTORS = 3, SLAB = 16 };
/* Memory is read fastest in a few streams at once, each fetched some bytes ahead. */
enum { STREAMS = 4, AHEAD = 1536 };
typedef enum { Q4_0, Q4_K } Format;

/* ggml's layouts. They interleave 8 outputs or 4 tokens, 8 bytes at a time. A block is 32 weights,
 * and Q4_K packs 8 blocks together. */
typedef struct { uint16_t scale[8]; uint8_t nibbles[2][64]; } Weights0;
typedef struct { uint16_t scale[8], least[8]; uint8_t factors[8][12], nibbles[16][64]; } WeightsK;
typedef struct { uint16_t scale[4]; int8_t values[128]; } Tokens0;
typedef struct { float scale[4]; int8_t values[8][128]; int16_t sums[64]; } TokensK;
typedef struct { uint16_t scale; int8_t values[32]; } Token0;
typedef struct { float scale; int8_t values[8][32]; int16_t sums[16]; } TokenK;

/* One block in either format, unpacked. A weight is scale * value - least. */
typedef struct { __m512i values[8]; __m512 scale, least; } Weights;
typedef struct { const int8_t *values; float scale[ROWS], sum[ROWS]; int32_t start[ROWS]; } Tokens;

INLINE size_t block_bytes(Format format) {
    return format == Q4_0 ? sizeof(Weights0) : sizeof(WeightsK) / 8;
}

INLINE __m512 halves(const uint16_t *left, const uint16_t *right) {
    return _mm512_cvtph_ps(_mm256_loadu2_m128i((const __m128i *) right, (const __m128i *) left));
}

INLINE __m512 floats(__m128i bytes) { return _mm512_cvtepi32_ps(_mm512_cvtepu8_epi32(bytes)); }

INLINE __m512i nibbles(Format format, __m512i bytes, int high) {
    if (format == Q4_0) bytes ^= _mm512_set1_epi8(-0x78); /* They are stored with a sign. */
    return _mm512_srli_epi32(bytes, 4 * high) & _mm512_set1_epi8(15);
}

/* Twelve bytes hold eight scales and then eight least values, of 6 bits each. */
INLINE __m128i factors(const uint8_t *packed) {
    uint32_t word[3];
    memcpy(word, packed, sizeof word);
    return _mm_setr_epi32(
        word[0] & 0x3f3f3f3f, (word[2] & 0x0f0f0f0f) | (word[0] >> 2 & 0x30303030),
        word[1] & 0x3f3f3f3f, (word[2] >> 4 & 0x0f0f0f0f) | (word[1] >> 2 & 0x30303030));
}

/* Many tokens: reading a prompt. It is bound by arithmetic. */

/* Two groups of 8 outputs become 16 lanes. `low` and `high` each get two steps of 4 weights. */
INLINE void split(Format format, const void *left, const void *right, __m512i *low, __m512i *high) {
    __m512i even = _mm512_setr_epi32(0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30);
    EACH(step, 2) {
        __m512i both = _mm512_permutex2var_epi32(
            _mm512_loadu_si512(left), even | _mm512_set1_epi32(step), _mm512_loadu_si512(right));
        low[step] = nibbles(format, both, 0);
        high[step] = nibbles(format, both, 1);
    }
}

/* One block of Q4_0, or two of Q4_K, whose nibbles share bytes. */
INLINE void unpack(Format format, const void *left, const void *right, int at, Weights *out) {
    if (format == Q4_0) {
        const Weights0 *l = (const Weights0 *) left + at, *r = (const Weights0 *) right + at;
        out->scale = halves(l->scale, r->scale);
        EACH(k, 2) {
            split(Q4_0, l->nibbles[k], r->nibbles[k], out->values + 2 * k, out->values + 4 + 2 * k);
        }
        return;
    }
    const WeightsK *l = (const WeightsK *) left + at / 8, *r = (const WeightsK *) right + at / 8;
    EACH(k, 4) {
        int row = at % 8 * 2 + k;
        split(Q4_K, l->nibbles[row], r->nibbles[row], out[0].values + 2 * k, out[1].values + 2 * k);
    }
    EACH(half, 2) {
        __m128i a = factors(l->factors[at % 8 + half]), b = factors(r->factors[at % 8 + half]);
        out[half].scale = halves(l->scale, r->scale) * floats(_mm_unpacklo_epi64(a, b));
        out[half].least = halves(l->least, r->least) * floats(_mm_unpackhi_epi64(a, b));
    }
}

INLINE Tokens tokens_at(Format format, const void *packed, size_t at) {
    const Tokens0 *plain = (const Tokens0 *) packed + at;
    const TokensK *grouped = (const TokensK *) packed + at / 8;
    Tokens out = {.values = format == Q4_0 ? plain->values : grouped->values[at % 8]};
    __m128 scale = format == Q4_0 ? _mm_cvtph_ps(_mm_loadl_epi64((const __m128i *) plain->scale))
                                  : _mm_loadu_ps(grouped->scale);
    __m256i pairs = _mm256_setzero_si256(), ones = _mm256_set1_epi8(1);
    EACH(k, 4) {
        pairs = _mm256_dpbusd_epi32(pairs, ones, _mm256_loadu_si256((__m256i *) out.values + k));
    }
    __m128i sum = _mm_hadd_epi32(_mm256_castsi256_si128(pairs), _mm256_extracti128_si256(pairs, 1));
    _mm_storeu_ps(out.scale, scale);
    _mm_storeu_ps(out.sum, scale * _mm_cvtepi32_ps(sum));
    /* Every weight of Q4_0 is 8 less than its value, which is taken off before the sum begins. */
    _mm_storeu_si128((__m128i *) out.start, _mm_mullo_epi32(sum, _mm_set1_epi32(-8)));
    return out;
}

/* `wanted` has a bit for each output that exists, and `begun` for each that holds a partial sum. */
INLINE void tile(Format format, Weights weights[VECTORS][SLAB], const Tokens *tokens, int blocks,
                 float *out, size_t stride, uint64_t wanted, uint64_t begun) {
    __m512 total[ROWS][VECTORS];
    EACH(r, ROWS) EACH(v, VECTORS) {
        total[r][v] = _mm512_maskz_loadu_ps(begun >> 16 * v, out + r * stride + 16 * v);
    }
    for (int b = 0; b < blocks; b++) {
        __m512i dot[ROWS][VECTORS];
        EACH(r, ROWS) EACH(v, VECTORS) {
            dot[r][v] = _mm512_set1_epi32(format == Q4_0 ? tokens[b].start[r] : 0);
        }
        EACH(step, 8) EACH(r, ROWS) EACH(v, VECTORS) {
            int32_t four;
            memcpy(&four, tokens[b].values + step / 2 * 32 + r * 8 + step % 2 * 4, sizeof four);
            dot[r][v] =
                _mm512_dpbusd_epi32(dot[r][v], weights[v][b].values[step], _mm512_set1_epi32(four));
        }
        EACH(r, ROWS) EACH(v, VECTORS) {
            total[r][v] += _mm512_cvtepi32_ps(dot[r][v]) * weights[v][b].scale * tokens[b].scale[r];
            if (format == Q4_K) total[r][v] -= weights[v][b].least * tokens[b].sum[r];
        }
    }
    EACH(r, ROWS) EACH(v, VECTORS) {
        _mm512_mask_storeu_ps(out + r * stride + 16 * v, wanted >> 16 * v, total[r][v]);
    }
}

INLINE void many(Format format, int blocks, float *out, size_t stride, const char *packed,
                 const void *activations, int quads, int groups) {
    const size_t bytes = block_bytes(format);
    const int together = format == Q4_0 ? 1 : 2;
    Tokens *tokens = malloc(sizeof(Tokens) * quads * blocks);
    if (!tokens) abort();
    for (int at = 0; at < quads * blocks; at++) tokens[at] = tokens_at(format, activations, at);
    for (int group = 0; group < groups; group += 2 * VECTORS) {
        const int left = groups - group < 2 * VECTORS ? groups - group : 2 * VECTORS;
        const uint64_t wanted = (1ull << 8 * left) - 1;
        const char *from[2 * VECTORS];
        EACH(g, 2 * VECTORS) from[g] = packed + (group + (g < left ? g : 0)) * bytes * blocks;
        for (int first = 0; first < blocks; first += SLAB) {
            const int count = blocks - first < SLAB ? blocks - first : SLAB;
            const size_t next = first + SLAB < blocks ? first + SLAB : 2 * VECTORS * blocks;
            Weights weights[VECTORS][SLAB];
            for (int b = 0; b < count; b += together) {
                EACH(v, VECTORS) unpack(format, from[2 * v], from[2 * v + 1], first + b, weights[v] + b);
                for (size_t byte = 0; byte < together * bytes; byte += 64) {
                    EACH(g, 2 * VECTORS) __builtin_prefetch(from[g] + (next + b) * bytes + byte, 0, 2);
                }
            }
            for (int quad = 0; quad < quads; quad++) {
                tile(format, weights, tokens + quad * blocks + first, count,
                     out + quad * ROWS * stride + 8 * group, stride, wanted, first ? wanted : 0);
            }
        }
    }
    free(tokens);
}

/* One token: writing a reply. It is bound by memory. Each output has two lanes. */

INLINE __m512 paired(__m512 eight) {
    __m512i twice = _mm512_setr_epi32(0, 0, 1, 1, 2, 2, 3, 3, 4, 4, 5, 5, 6, 6, 7, 7);
    return _mm512_permutexvar_ps(twice, eight);
}

/* Block `b` of a group of 8 outputs, times a token's `values`, whose lanes add up to `sum`. */
INLINE __m512 block_product(Format format, const void *group, int b, __m512i *values, __m512i sum) {
    __m512i dot = _mm512_setzero_si512();
    if (format == Q4_0) {
        const Weights0 *block = (const Weights0 *) group + b;
        EACH(k, 4) {
            __m512i weights = nibbles(Q4_0, _mm512_loadu_si512(block->nibbles[k % 2]), k / 2);
            dot = _mm512_dpbusd_epi32(dot, weights, values[k]);
        }
        dot = _mm512_sub_epi32(dot, _mm512_slli_epi32(sum, 3));
        return _mm512_cvtepi32_ps(dot) * paired(halves(block->scale, block->scale));
    }
    const WeightsK *block = (const WeightsK *) group + b / 8;
    EACH(k, 4) {
        __m512i weights = nibbles(Q4_K, _mm512_loadu_si512(block->nibbles[b % 8 / 2 * 4 + k]), b % 2);
        dot = _mm512_dpbusd_epi32(dot, weights, values[k]);
    }
    __m512 both = halves(block->scale, block->least) * floats(factors(block->factors[b % 8]));
    __m512 least = paired(_mm512_shuffle_f32x4(both, both, 0xee));
    return _mm512_cvtepi32_ps(dot) * paired(both) - _mm512_cvtepi32_ps(sum) * least;
}

INLINE void one(Format format, int blocks, float *out, const char *packed, const void *token,
                int groups) {
    const size_t bytes = block_bytes(format);
    const int share = (groups + STREAMS - 1) / STREAMS;
    for (int first = 0; first < share; first++) {
        __m512 total[STREAMS] = {0};
        int group[STREAMS];
        EACH(s, STREAMS) group[s] = first + s * share < groups ? first + s * share : first;
        for (int b = 0; b < blocks; b++) {
            const Token0 *plain = (const Token0 *) token + b;
            const TokenK *grouped = (const TokenK *) token + b / 8;
            const float scale = format == Q4_0 ? _cvtsh_ss(plain->scale) : grouped->scale;
            __m512i values[4], sum = _mm512_setzero_si512();
            EACH(k, 4) {
                int64_t eight;
                memcpy(&eight, (format == Q4_0 ? plain->values : grouped->values[b % 8]) + 8 * k, 8);
                values[k] = _mm512_set1_epi64(eight);
                sum = _mm512_dpbusd_epi32(sum, _mm512_set1_epi8(1), values[k]);
            }
            EACH(s, STREAMS) {
                const char *from = packed + group[s] * bytes * blocks;
                EACH(line, 3) __builtin_prefetch(from + b * bytes + AHEAD + 64 * line);
                total[s] += block_product(format, from, b, values, sum) * scale;
            }
        }
        EACH(s, STREAMS) EACH(j, 8) out[8 * group[s] + j] = total[s][2 * j] + total[s][2 * j + 1];
    }
}

#define KERNEL(name) \
    void name(int width, float *out, size_t stride, const void *weights, const void *tokens, \
              int rows, int outputs)

KERNEL(ggml_gemm_q4_0_8x8_q8_0) {
    many(Q4_0, width / 32, out, stride, weights, tokens, rows / ROWS, outputs / 8);
}

KERNEL(ggml_gemm_q4_K_8x8_q8_K) {
    many(Q4_K, width / 32, out, stride, weights, tokens, rows / ROWS, outputs / 8);
}

KERNEL(ggml_gemv_q4_0_8x8_q8_0) { one(Q4_0, width / 32, out, weights, tokens, outputs / 8); }

KERNEL(ggml_gemv_q4_K_8x8_q8_K) { one(Q4_K, width / 32, out, weights, tokens, outputs / 8); }
