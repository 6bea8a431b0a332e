/* custom_events COUNT: emits that many custom events of 16 bytes, after as many to warm the buffer.
 * Prints the thread's CPU time for one, in nanoseconds. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

__attribute__((noinline, xray_always_instrument)) static double time_events(long count)
{
	clock_t started = clock();

	for (long i = 0; i < count; i++) {
		/* The sled must move both, or it misaligns the stack and LLVM's runtime crashes. */
		const char *data = "sixteen bytes...";
		unsigned size = 16;

		__asm__ volatile("" : "+c"(data), "+d"(size));
		__xray_customevent(data, size);
	}
	return (double)(clock() - started) * 1e9 / CLOCKS_PER_SEC / (double)count;
}

__attribute__((xray_never_instrument)) int main(int argc, char **argv)
{
	long count = argc == 2 ? strtol(argv[1], NULL, 10) : 0;

	if (count < 1) {
		fputs("usage: custom_events COUNT\n", stderr);
		return 2;
	}
	time_events(count);
	printf("%f\n", time_events(count));
	return EXIT_SUCCESS;
}
