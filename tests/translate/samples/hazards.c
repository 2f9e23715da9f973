/* Loops that a careless translation would get wrong. */
#include <assert.h>
#include <math.h>
#include <stdint.h>
#include <stdlib.h>

#include "samples.h"

#define N 24
#define M 10
#define ROWS(a) a[0:M-1][true:N-1]
#define LARGER(a, b) ({ __typeof__(a) a_ = (a), b_ = (b); a_ > b_ ? a_ : b_; })

static float in[N][M], out[N][M];

static void start(void) { FILL((float *)in, N * M, 1); FILL((float *)out, N * M, 2); }
static void finish(void) { KEEP((float *)out, N * M); }

/* Each row needs the one before, and each element the one on its left. */
SAMPLE(recurrences)
{
  start();
#pragma omp target pipeline(static(5, 2)) pipeline_copy(ROWS(out)) pipeline_shadowin(out(-1)) pipeline_mem_limit(limit)
  for (int k = 1; k < N; k++)
    for (int i = 0; i < M; i++) out[k][i] += out[k - 1][i];
#pragma omp target pipeline_copy(ROWS(out)) collapse(2)
  for (int k = 0; k < N; k++)
    for (int i = 1; i < M; i++) out[k][i] -= out[k][i - 1];
  float run;
#pragma omp target pipeline_copy(ROWS(out))
  for (int k = N - 1; k >= 0; k -= 2) {
    run = 0;
    for (int i = 0; i < M; i++) out[k][i] = run += out[k][i];
  }
  finish();
}

/* Inner loops whose iterations meet: in one element, in an element read first, and in a pointer. */
SAMPLE(meetings)
{
  int i = -1, none = limit < 0;
  start();
#pragma omp target pipeline_copyin(ROWS(in)) pipeline_copy(ROWS(out))
  for (int k = 0; k < N; k++) {
    for (int last = 0; last < M; last++) out[k][0] = in[k][last];
    {
      const float pivot = out[k][3];
      for (int reduced = 0; reduced < M; reduced++) out[k][reduced] -= pivot;
    }
    {
      float *next = out[k];
      for (int moved = 0; moved < M - 1; moved++) *++next += moved;
    }
    for (i = 7; i < none; i++) out[k][i] = 0;
  }
  keep(i);
#pragma omp target pipeline_copyin(ROWS(in)) pipeline_copyout(ROWS(out)) pipeline_shadowout(out(0,1))
  for (int k = 3; k < N - 1; k++)
    for (i = 0; i < M - 1; i++) out[k][i] = k, out[k + 1][i] = in[k][i];
  finish();
}

/* Loops side by side, each of which needs all of the one before. The second nest passes a sum on. */
SAMPLE(siblings)
{
  static float flux[N][M + 1];
  int i, k;
  start();
#pragma omp target pipeline(static(5, 2)) pipeline_copyin(ROWS(in)) pipeline_copy(ROWS(out)) \
    pipeline_copyout(flux[0:M][true:N-1]) pipeline_mem_limit(limit)
  for (k = 0; k < N; k++) {
    const float rate = in[k][0];
    for (i = 1; i < M; i++) flux[k][i] = rate * (out[k][i] - out[k][i - 1]);
    flux[k][0] = flux[k][M] = flux[k][M - 1];
    for (int j = 0; j < M; j++) out[k][j] += flux[k][j + 1] - flux[k][j];
  }
#pragma omp target pipeline_copy(ROWS(out))
  for (k = 0; k < N; k++) {
    float sum = 0;
    for (i = 0; i < M; i++) sum += out[k][i];
    for (i = 0; i < M; i++) out[k][i] -= sum;
  }
  finish();
}

/* Neither loop writes a whole box. */
SAMPLE(gaps)
{
  start();
#pragma omp target pipeline_copyin(ROWS(in)) pipeline_copyout(ROWS(out)) pipeline_mem_limit(limit)
  for (int k = 0; k < N; k++)
    for (int i = 0; i < M; i++) {
      if (in[k][i] < 0) continue;
      out[k][i] = 7;
    }
#pragma omp target pipeline_copyout(ROWS(out))
  for (int k = 0; k < N; k++)
    for (int i = 1; i < M; i += 3) out[k][i] = k;
  finish();
}

/* The outer loop follows the fastest axis. */
SAMPLE(columns)
{
  start();
#pragma omp target pipeline(static(3, 2)) pipeline_copyin(in[true:M-1][0:N-1]) pipeline_shadowin(in(0,1)) \
    pipeline_copyout(out[true:M-1][0:N-1]) pipeline_mem_limit(limit)
  for (int i = 0; i < M - 1; i++)
    for (int k = 0; k < N; k++) out[k][i] = in[k][i + 1] - in[k][i];
  finish();
}

static void shift(const float *from, float *to, const float *scale)
{
#pragma omp target pipeline_copyin(from[true:N*M-2]) pipeline_copyout(to[true:N*M-2]) map(to: scale[0:1])
  for (int i = 0; i < N * M - 1; i++) to[i] = from[i] * (scale ? *scale : 1);
}

SAMPLE(aliases)
{
  const float two = 2;
  (void)limit;
  start();
  shift(&in[0][0], &out[0][0], &two);
  shift(&out[0][0], &out[0][1], &two);
  shift(&in[0][0], &out[0][1], NULL);
  finish();
}

typedef enum { COPY, ROOT = 3, NEGATE } action;
struct pair { float new; int8_t class; };
struct options { const char *name; double weight; struct pair bias; };
static double gain = 1.5;

static float trace(int n, float square[n][n])
{
  float sum = 0;
  assert(n > 0);
  for (int i = 0; i < n; i++) sum += square[i][i];
  return sum;
}

static float act(action what, const void *where)
{
  const float *x = where;
  switch (what) {
    case COPY: return *x;
    case ROOT: return sqrt(fabs(*x)) * gain;
    default: break;
  }
  return isnan(*x) ? NAN : -*x;
}

static void dialect(int m, float (*from)[m], float (*to)[m], const struct options *options, long limit)
{
  typedef float real;
#pragma omp target pipeline_copyin(from[0:m-1][true:N-1]) pipeline_copyout(to[0:m-1][true:N-1]) pipeline_mem_limit(limit)
  for (int k = 0; k < N; k++) {
    real sorted[m];
    float square[m][m];
    int i = 0;
    do sorted[i] = from[k][i]; while (++i < m);
    for (i = 0; i < m * m; i++) square[i / m][i % m] = LARGER(sorted[i / m], sorted[i % m]);
#ifdef NOT_DEFINED
#pragma omp target pipeline(nonsense
#endif
    struct pair own = {k * 0.5, k};
    own = (struct pair){.new = own.new + options->bias.new, .class = own.class};
    for (i = 0; i < m; i++)
      to[k][i] = act(i % 5, from[k] + i) * options->weight + trace(m, square) + own.new + own.class +
                 sizeof in / sizeof in[0] + sizeof('c');
  }
}

SAMPLE(c_dialect)
{
  const struct options options = {"first", 0.75, {2, 3}};
  start();
  dialect(M, in, out, &options, limit);
  finish();
}

/* A histogram has no loop that is proved independent. */
SAMPLE(histogram)
{
  int counts[8] = {0};
  start();
#pragma omp target pipeline_copyin(ROWS(in)) map(tofrom: counts) pipeline_mem_limit(limit)
  for (int k = 0; k < N; k++)
    for (int i = 0; i < M; i++) counts[(int)(in[k][i] + 4)]++;
  KEEP(counts, 8);
}

/* The translator cannot follow this subscript, which needs a shadow of 2. */
SAMPLE(narrow_shadow)
{
  start();
#pragma omp target pipeline_copyin(ROWS(in)) pipeline_shadowin(in(0,1)) pipeline_copyout(ROWS(out)) pipeline_mem_limit(limit)
  for (int k = 0; k < N - 2; k++)
    for (int i = 0; i < M; i++) out[k][i] = in[k + i % 3][i];
  finish();
}

/* Nor these, which keep to their clauses unless `reach` takes them further. */
static int partner[N];
static float weights[2 * N];

static const float *row_ahead(const float *row, int rows) { return rows % 7 ? row + rows % 7 * M : row; }

static void by_modulo(const float *a, float *b, int reach)
{
#pragma omp target pipeline(static(4, 3)) pipeline_copyin(ROWS(a)) pipeline_shadowin(a(-1,0,1)) pipeline_copyout(ROWS(b))
  for (int k = 0; k < N; k++)
    for (int i = 0; i < M; i++) b[k * M + i] = a[(k + reach) % N * M + i];
}

static void by_table(const float *scale, int reach, int written, int listed)
{
  for (int k = 0; k < N; k++) partner[k] = k + k % 2;
#pragma omp target pipeline(static(4, 3)) pipeline_copyin(ROWS(in)) pipeline_shadowin(in(0,1)) \
    pipeline_copy(ROWS(out)) map(to: partner, scale[0:listed])
  for (int k = 0; k < N - 4; k++) {
    float sum = *row_ahead(in[k], k % 2 * reach) * scale[partner[k]];
    /* An element that is made up must not keep this from ending. */
    for (float step = 0; step < 1; step += fabsf(scale[partner[k]])) sum += step;
    out[written ? partner[k] : k][k % M] = sum;
  }
}

static void after_ghost_cell(const float *a, float *b, int wanted)
{
#pragma omp target pipeline_copyin(a[true:N-1]) pipeline_shadowin(a(-1,0)) pipeline_copyout(b[true:N-1])
  for (int k = 0; k < N; k++) b[k] = k > 0 || wanted ? a[k - 1] : 0;
}

static void start_weights(void)
{
  start();
  for (int k = 0; k < 2 * N; k++) weights[k] = 0.25f * (1 + k % 3);
}

SAMPLE(unfollowed)
{
  (void)limit;
  start_weights();
  by_modulo(in[0], out[0], 1);
  by_table(weights, 1, 0, N);
  after_ghost_cell(weights + 1, out[0], 0);
  finish();
}

#define STRAY(name, call) SAMPLE(name) { (void)limit; start_weights(); call; }
STRAY(stray_modulo, by_modulo(in[0], out[0], 2))
STRAY(stray_pointer, by_table(weights, 3, 0, N))
STRAY(stray_write, by_table(weights, 1, 1, N))
STRAY(stray_index, by_table(weights, 1, 0, N - 4))
STRAY(stray_ghost, after_ghost_cell(weights + 1, out[0], 1))

/* It can follow these: the first under a condition, the second always. */
SAMPLE(guarded_shadow)
{
  start();
#pragma omp target pipeline_copyin(ROWS(in)) pipeline_shadowin(in(0,1)) pipeline_copyout(ROWS(out))
  for (int k = 0; k < N - 2; k++)
    for (int i = 0; i < M; i++) out[k][i] = limit > 0 ? in[k + 2][i] : in[k][i];
  finish();
}

SAMPLE(plain_shadow)
{
  (void)limit;
#pragma omp target pipeline_copyin(ROWS(in)) pipeline_copyout(ROWS(out))
  for (int k = 1; k < N; k++)
    for (int i = 0; i < M; i++) out[k][i] = in[k - 1][i];
}
