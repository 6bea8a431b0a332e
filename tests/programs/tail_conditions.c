/* At -Os, clang 14 and 16 put a sled between a compare and its jump, where the flags are live. */
#include "program.h"

static volatile int taken;

TRACED void take(void)
{
	taken = taken + 1;
}

#define DEFINE(name, type, condition)                                                              \
	TRACED void name(type a, type b)                                                           \
	{                                                                                          \
		if (condition)                                                                     \
			take();                                                                    \
	}

DEFINE(if_equal, int, a == b)
DEFINE(if_other, int, a != b)
DEFINE(if_less, int, a < b)
DEFINE(if_at_most, int, a <= b)
DEFINE(if_below, unsigned, a < b)
DEFINE(if_above, unsigned, a > b)
DEFINE(if_negative, int, (a ^ b) < 0)
DEFINE(if_unordered, double, __builtin_isunordered(a, b))

#define CHECK(call, condition) (taken = 0, call, taken == (condition))

UNTRACED int main(void)
{
	for (int a = -25; a < 25; a++) {
		for (int b = -25; b < 25; b++) {
			REQUIRE(CHECK(if_equal(a, b), a == b));
			REQUIRE(CHECK(if_other(a, b), a != b));
			REQUIRE(CHECK(if_less(a, b), a < b));
			REQUIRE(CHECK(if_at_most(a, b), a <= b));
			REQUIRE(CHECK(if_below(a, b), (unsigned)a < (unsigned)b));
			REQUIRE(CHECK(if_above(a, b), (unsigned)a > (unsigned)b));
			REQUIRE(CHECK(if_negative(a, b), (a < 0) != (b < 0)));
			REQUIRE(CHECK(if_unordered(a, b ? 1.0 : __builtin_nan("")), b == 0));
		}
	}
	return 0;
}
