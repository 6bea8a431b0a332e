/* Passes and returns 256-bit vectors, on the main thread and as a new thread's first traced call.
 * Extra flags: -pthread. Exits 77 (skip) on a CPU without AVX2.
 * Right result: exit 0, stdout "ok avx_args", 100000 calls of add256. */
#include <pthread.h>
#include <stdio.h>

typedef long vec __attribute__((vector_size(32)));

__attribute__((noinline, target("avx2"))) vec add256(vec a, vec b)
{
	return a + b;
}

__attribute__((xray_never_instrument, target("avx2"))) static void *run(void *arg)
{
	long *wrong = arg;
	for (long i = 1; i <= 50000; i++) {
		vec a = { i, 2 * i, 3 * i, 4 * i }, b = { 1, 2, 3, 4 };
		vec sum = add256(a, b);
		int bad = 0;
		for (int lane = 0; lane < 4; lane++)
			bad |= sum[lane] != (lane + 1) * (i + 1);
		*wrong += bad;
	}
	return NULL;
}

int main(void)
{
	if (!__builtin_cpu_supports("avx2"))
		return 77;
	long wrong = 0;
	pthread_t thread;
	run(&wrong);
	if (pthread_create(&thread, NULL, run, &wrong) || pthread_join(thread, NULL))
		return 2;
	if (wrong)
		return printf("FAIL %ld wrong sums\n", wrong), 1;
	puts("ok avx_args");
	return 0;
}
