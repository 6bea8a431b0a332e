// Three times, a callee sleeps for 20 ms and throws, and its caller then sleeps for 60 ms.
#include "program.h"

extern "C" {
TRACED void after()
{
	KEEP();
}

TRACED void thrower()
{
	usleep(20000);
	throw 1;
}

TRACED void clean_up(const int *)
{
	KEEP();
}

TRACED void relay()
{
	__attribute__((cleanup(clean_up))) const int guarded = 0;

	thrower();
}

TRACED void catcher()
{
	try {
		relay();
	} catch (int) {
		usleep(60000);
	}
	after();
	KEEP();
}
}

int main()
{
	for (int i = 0; i < 3; i++)
		catcher();
}
