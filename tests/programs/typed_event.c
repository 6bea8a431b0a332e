/* A typed event in a leaf function, whose sled leaves the stack unaligned. */
#include "program.h"

TRACED long emit(long x)
{
	volatile long local = x;

	__xray_typedevent(7, "hello", 5);
	return local;
}

UNTRACED int main(void)
{
	for (long i = 0; i < 5000; i++)
		REQUIRE(emit(i) == i);
	return 0;
}
