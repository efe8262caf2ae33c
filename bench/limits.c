// The two things that bound any program on this machine: multiply-adds, and moving memory.
#include <omp.h>
#include <stddef.h>

#if defined(__AVX512F__)
#define BYTES 64
#elif defined(__AVX2__)
#define BYTES 32
#else
#define BYTES 16
#endif
#define CHAINS 12

typedef float vector __attribute__((vector_size(BYTES), aligned(4)));

static volatile float sink;

// Runs independent chains of multiply-adds on every thread, and counts the f32 operations.
double multiply_add(long trips, float factor) {
  double operations = 0;
#pragma omp parallel reduction(+ : operations)
  {
    vector chains[CHAINS], x = (vector){0} + factor;
    for (int i = 0; i < CHAINS; i++) chains[i] = x * (float)i;
    for (long trip = 0; trip < trips; trip++) {
#pragma GCC unroll 12
      for (int i = 0; i < CHAINS; i++) chains[i] = chains[i] * x + x;
    }
    for (int i = 0; i < CHAINS; i++) sink = chains[i][0];
    operations += 2.0 * trips * CHAINS * (BYTES / sizeof(float));
  }
  return operations;
}

// Reads one array and writes another, a page of each in turn for as long as both last.
void stream(const vector *from, size_t read, vector *to, size_t written) {
  const size_t page = 4096 / BYTES, reads = read / 4096, writes = written / 4096;
#pragma omp parallel
  {
    size_t thread = omp_get_thread_num(), threads = omp_get_num_threads();
    size_t r = reads * thread / threads, r_end = reads * (thread + 1) / threads;
    size_t w = writes * thread / threads, w_end = writes * (thread + 1) / threads;
    vector a = {0}, b = {0};
    for (; r < r_end && w < w_end; r++, w++)
      for (size_t i = 0; i < page; i++) to[w * page + i] = from[r * page + i] + 1.0f;
    for (size_t i = r * page; i < r_end * page; i += 2) a += from[i], b += from[i + 1];
    for (size_t i = w * page; i < w_end * page; i++) to[i] = a;
    sink = (a + b)[0];
  }
}
