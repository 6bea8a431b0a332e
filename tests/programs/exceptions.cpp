// Throws through traced frames and rethrows once; the unwound frames never reach their exit sleds.
// Extra flags: none.
// Right result: exit 0, stdout "ok exceptions", 100 calls each of catcher, relay, thrower, cleanup.
#include <cstdio>

static volatile int cleaned;

extern "C" {
__attribute__((noinline)) void cleanup()
{
	cleaned = cleaned + 1;
}

struct Guard {
	~Guard()
	{
		cleanup();
	}
};

__attribute__((noinline)) void thrower(int value)
{
	Guard guard;
	if (value >= 0)
		throw value;
}

__attribute__((noinline)) void relay(int value)
{
	try {
		thrower(value);
	} catch (int) {
		throw;
	}
}

__attribute__((noinline)) int catcher(int value)
{
	try {
		relay(value);
	} catch (int caught) {
		return caught;
	}
	return -1;
}
}

int main()
{
	int wrong = 0;
	for (int i = 0; i < 100; i++)
		wrong += catcher(i) != i;
	if (wrong || cleaned != 100)
		return std::puts("FAIL"), 1;
	std::puts("ok exceptions");
	return 0;
}
