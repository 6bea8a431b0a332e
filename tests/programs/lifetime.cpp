// Calls before main and after it, and while a thread is being taken apart.
#include "program.h"

#include <pthread.h>

static pthread_key_t key;

extern "C" {
TRACED __attribute__((constructor(101))) void in_constructor()
{
	KEEP();
}

TRACED __attribute__((destructor(101))) void in_destructor()
{
	KEEP();
}

TRACED void in_atexit()
{
	KEEP();
}

TRACED void in_object()
{
	KEEP();
}

// Setting the key again makes the C library come back, up to its limit of four rounds.
TRACED void in_key_destructor(void *value)
{
	pthread_setspecific(key, value);
}
}

struct Object {
	Object() noexcept
	{
		in_object();
	}
	~Object()
	{
		in_object();
	}
};

static Object global;

UNTRACED static void *run(void *value)
{
	thread_local Object local;

	pthread_setspecific(key, value);
	return nullptr;
}

int main()
{
	REQUIRE(atexit(in_atexit) == 0 && pthread_key_create(&key, in_key_destructor) == 0);
	for (int i = 0; i < 10; i++) {
		pthread_t thread;

		REQUIRE(pthread_create(&thread, nullptr, run, &key) == 0);
		pthread_join(thread, nullptr);
	}
	return 0;
}
