/* Checks scalar floating point across sleds: xmm0-7 arguments, xmm0:xmm1 and x87 returns, varargs.
 * Extra flags: none.
 * Right result: exit 0, stdout "ok fp_values", 20000 calls each of sum8, split, widen and vsum. */
#include <stdarg.h>
#include <stdio.h>

struct pair {
	double low, high;
};

__attribute__((noinline)) double sum8(double a, double b, double c, double d, double e, double f,
				      double g, double h)
{
	return a + b + c + d + e + f + g + h;
}
__attribute__((noinline)) struct pair split(double x)
{
	return (struct pair){ x - 1, x + 1 };
}
__attribute__((noinline)) long double widen(long double x)
{
	return x + 0x1p-40L;
}
__attribute__((noinline)) double vsum(int count, ...)
{
	va_list args;
	double sum = 0;
	va_start(args, count);
	while (count--)
		sum += va_arg(args, double);
	va_end(args);
	return sum;
}

int main(void)
{
	int args = 0, pairs = 0, x87 = 0, varargs = 0;
	for (int i = 1; i <= 20000; i++) {
		double x = i;
		args += sum8(x, 1, 2, 3, 4, 5, 6, 7) != x + 28;
		struct pair p = split(x);
		pairs += p.low != x - 1 || p.high != x + 1;
		x87 += widen((long double)i) - (long double)i != 0x1p-40L;
		varargs += vsum(3, x, 0.5, 0.25) != x + 0.75;
	}
	if (args || pairs || x87 || varargs)
		return printf("FAIL args=%d pairs=%d x87=%d varargs=%d\n", args, pairs, x87,
			      varargs),
		       1;
	puts("ok fp_values");
	return 0;
}
