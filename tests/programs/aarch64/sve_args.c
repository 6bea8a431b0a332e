/* Passes and returns SVE vectors and a predicate, on the main thread and as a new thread's first
 * traced call. Built with -march=armv8-a+sve. */
#include "../program.h"

#include <arm_sve.h>
#include <pthread.h>
#include <sys/auxv.h>

TRACED svint64_t add_where(svbool_t chosen, svint64_t a, svint64_t b)
{
	return svadd_m(chosen, a, b);
}

UNTRACED static __attribute__((noinline)) void *run(void *unused)
{
	const svbool_t all = svptrue_b64();
	const svbool_t all_but_last = svwhilelt_b64(UINT64_C(1), svcntd());

	for (int64_t i = 1; i <= 50000; i++) {
		svint64_t a = svindex_s64(i, i), b = svindex_s64(1, 1);

		REQUIRE(!svptest_any(all, svcmpne(all, add_where(all_but_last, a, b),
						  svadd_m(all_but_last, a, b))));
	}
	return unused;
}

UNTRACED int main(void)
{
	pthread_t thread;

	if (!(getauxval(AT_HWCAP) & HWCAP_SVE))
		return 77;
	run(NULL);
	REQUIRE(pthread_create(&thread, NULL, run, NULL) == 0);
	return pthread_join(thread, NULL);
}
