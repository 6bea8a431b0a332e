/* Event sleds whose arguments arrive in each other's registers, in leaves with a live red zone.
 * Every event is "right", of type 7 if it has one. */
#include "program.h"

#define KEEPS_LOCALS(event)                                                                        \
	volatile long locals[12];                                                                  \
	long sum = 0;                                                                              \
                                                                                                   \
	for (int i = 0; i < 12; i++)                                                               \
		locals[i] = i;                                                                     \
	event;                                                                                     \
	for (int i = 0; i < 12; i++)                                                               \
		sum += locals[i];                                                                  \
	return sum == 66

TRACED int constant(void)
{
	KEEPS_LOCALS(__xray_customevent("right", 5));
}

TRACED int constant_typed(void)
{
	KEEPS_LOCALS(__xray_typedevent(7, "right", 5));
}

/* Clang 14 and 16 cannot compile an event that takes a function's own parameters. */
#if __clang_major__ >= 19
TRACED int in_place(const char *data, size_t size)
{
	KEEPS_LOCALS(__xray_customevent(data, size));
}

TRACED int swapped(size_t size, const char *data)
{
	KEEPS_LOCALS(__xray_customevent(data, size));
}

TRACED int shifted(const char *data, size_t size)
{
	KEEPS_LOCALS(__xray_typedevent(7, data, size));
}

TRACED int rotated(size_t size, size_t type, const char *data)
{
	KEEPS_LOCALS(__xray_typedevent(type, data, size));
}
#endif

UNTRACED int main(void)
{
	REQUIRE(constant() && constant_typed());
#if __clang_major__ >= 19
	const char *volatile data = "right";
	volatile size_t size = 5, type = 7;

	REQUIRE(in_place(data, size) && swapped(size, data));
	REQUIRE(shifted(data, size) && rotated(size, type, data));
#endif
	return 0;
}
