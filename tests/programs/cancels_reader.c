/* Cancels a thread that is blocked in read(), when a line of input comes, and exits 0 at the end of
 * the input if that thread has gone and dlopen() still works. The main thread waits in a callback
 * from libc, so that only the reader can be used to attach. */
#include "program.h"

#include <dlfcn.h>
#include <pthread.h>
#include <sys/prctl.h>

static pthread_t reader;

TRACED static void *read_for_ever(void *unused)
{
	int ends[2];

	REQUIRE(pipe(ends) == 0 && read(ends[0], &(char){ 0 }, 1) < 0);
	return unused;
}

static int obey(const void *left, const void *right)
{
	char line[16];

	while (fgets(line, sizeof(line), stdin)) {
		REQUIRE(*line != 'c' || pthread_cancel(reader) == 0);
		REQUIRE(write(STDOUT_FILENO, "ok\n", 3) == 3);
	}
	return left < right;
}

int main(void)
{
	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY); /* for Yama */
	/* The first cancellation loads libgcc, which would wait for the end of the attaching. */
	REQUIRE(pthread_create(&reader, NULL, read_for_ever, NULL) == 0);
	REQUIRE(pthread_cancel(reader) == 0 && pthread_join(reader, NULL) == 0);

	REQUIRE(pthread_create(&reader, NULL, read_for_ever, NULL) == 0);
	qsort((char[2]){ 0 }, 2, 1, obey);
	alarm(10);
	REQUIRE(pthread_join(reader, NULL) == 0 && dlopen("libm.so.6", RTLD_NOW));
	return 0;
}
