/* Unusual calling conventions, a two-register x87 result, and a tail call through r11. */
#include "program.h"

#include <complex.h>

#define DEFINE(name, convention)                                                                   \
	TRACED __attribute__((convention)) void name(double *sum, long a, long b, long c, long d,  \
						     long e, long f, long g, double x, double y)   \
	{                                                                                          \
		*sum += (double)(a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f + 7 * g) + x * y;       \
	}

/* Clang 14 crashes on preserve_all for AArch64. */
#if defined(__aarch64__) && __clang_major__ < 19
#define preserve_all preserve_most
#endif

DEFINE(most, preserve_most)
DEFINE(all, preserve_all)
DEFINE(windows, ms_abi)
DEFINE(swift, swiftcall)

TRACED long double complex rotate(long double complex z)
{
	return __builtin_complex(-cimagl(z), creall(z));
}

static int (*volatile formatter)(char *, size_t, const char *, ...) = snprintf;

/* With six arguments, and rax for the variadic callee, r11 is all that is left for the target. */
TRACED int forward(char *text, size_t size, const char *format, long a, long b, long c)
{
	return formatter(text, size, format, a, b, c);
}

UNTRACED int main(void)
{
	for (long i = 0; i < 5000; i++) {
		double sum = 0;
		char text[32];

		most(&sum, i, i, i, i, i, i, i, 0.5, 4);
		all(&sum, i, i, i, i, i, i, i, 0.5, 4);
		windows(&sum, i, i, i, i, i, i, i, 0.5, 4);
		swift(&sum, i, i, i, i, i, i, i, 0.5, 4);
		REQUIRE(sum == 4.0 * (double)(28 * i + 2));
		REQUIRE(rotate(__builtin_complex((long double)i, 1.0L)) ==
			__builtin_complex(-1.0L, (long double)i));
		REQUIRE(forward(text, sizeof(text), "%ld%ld%ld", 1, 22, 333) == 6);
	}
	return 0;
}
