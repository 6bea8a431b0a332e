/* The shapes of function that only GCC emits. gcc.sh has the right number of calls for each. */
#include "program.h"

/* As TRACED, and also without GCC's renamed copies or merged calls. */
#ifdef __clang__ /* which only lints this file */
#define WHOLE
#else
#define WHOLE __attribute__((noipa))
#endif

static volatile int sink;

WHOLE __attribute__((cold)) void rarely(void)
{
	sink++;
}

/* GCC moves the unlikely branch to has_cold_part.cold, from where it leaves by a jump. */
WHOLE void has_cold_part(int i)
{
	if (i % 10 == 0) {
		sink = 3;
		rarely();
		return;
	}
	sink = i;
}

/* Under -fcf-protection, the jump through the table has the prefix `notrack`. */
WHOLE int has_jump_table(int i)
{
	switch (i % 6) {
	case 0:
		return sink + 3;
	case 1:
		return sink * 5;
	case 2:
		return sink - i;
	case 3:
		return sink / 7;
	case 4:
		return sink ^ 9;
	default:
		return 0;
	}
}

WHOLE int jumps_through_pointer(int (*function)(int), int i)
{
	return function(i);
}

/* Its own `call` and `ret` are not the function's exits. */
WHOLE void has_inline_return(void)
{
	__asm__ volatile("{lea -128(%%rsp), %%rsp|lea rsp, [rsp - 128]}\n\t"
			 "call 8f\n\tjmp 9f\n8:\n\tret\n9:\n\t"
			 "{lea 128(%%rsp), %%rsp|lea rsp, [rsp + 128]}" ::
				 : "memory");
}

WHOLE __attribute__((naked)) void is_naked(void)
{
	__asm__("ret");
}

WHOLE __attribute__((no_instrument_function)) void is_left_out(void)
{
	sink++;
}

WHOLE UNTRACED void is_left_out_as_for_clang(void)
{
	sink++;
}

WHOLE __attribute__((section("own_text"))) void größe(void)
{
	sink++;
}

WHOLE int has_nested_function(int i)
{
#ifndef __clang__
	WHOLE void nested(void)
	{
		i += 2;
	}
	nested();
#endif
	return i;
}

int main(void)
{
	for (int i = 0; i < 100; i++) {
		has_cold_part(i);
		sink = 14;
		REQUIRE(jumps_through_pointer(has_jump_table, 6 * i + 3) == 2);
		has_inline_return();
		is_naked();
		is_left_out();
		is_left_out_as_for_clang();
		größe();
		REQUIRE(has_nested_function(i) == i + 2);
	}
	return 0;
}
