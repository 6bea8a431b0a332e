/* Two threads serve 200 requests each, and request 150 of one of them is slow. With "crash" or
 * "hang", main does that afterwards. The tests give odd_1 to odd_8 awkward names. */
#include "program.h"

#include <pthread.h>
#include <string.h>
#include <xrayd.h>

enum {
	REQUESTS = 200,
	SLOW_REQUEST = 150,
	SLOW_US = 400000,
};

#define ODD(name)                                                                                  \
	TRACED void name(void)                                                                     \
	{                                                                                          \
		xrayd_annotate("%s", getenv("REMARK") ? getenv("REMARK") : #name);                 \
	}

ODD(odd_1)
ODD(odd_2)
ODD(odd_3)
ODD(odd_4)
ODD(odd_5)
ODD(odd_6)
ODD(odd_7)
ODD(odd_8)

TRACED static void descend(int levels)
{
	if (levels > 1)
		descend(levels - 1);
	KEEP();
}

TRACED static void parse(void)
{
	KEEP();
}

TRACED static void reload(int request)
{
	xrayd_annotate("request %d missed the cache", request);
	usleep(SLOW_US);
	KEEP();
}

TRACED static void look_up(int request, int missed)
{
	if (missed)
		reload(request);
	KEEP();
}

TRACED static void handle(int request, int missed)
{
	parse();
	look_up(request, missed);
	descend(3);
	KEEP();
}

TRACED static void *serve(void *name)
{
	for (int request = 1; request <= REQUESTS; request++)
		handle(request, request == SLOW_REQUEST && strcmp(name, "unlucky") == 0);
	return NULL;
}

UNTRACED static void *run_thread(void *name)
{
	pthread_setname_np(pthread_self(), name);
	return serve(name);
}

TRACED static void fail(const char *how)
{
	for (int i = 0; i < 1000; i++)
		parse();
	puts("failing");
	fflush(stdout);
	if (strcmp(how, "crash") == 0)
		raise(SIGKILL);
	while (getchar() != EOF)
		continue;
	KEEP();
}

TRACED int main(int argc, char **argv)
{
	void (*const odd[])(void) = { odd_1, odd_2, odd_3, odd_4, odd_5, odd_6, odd_7, odd_8 };
	static char names[][8] = { "lucky", "unlucky" };
	pthread_t threads[2];

	xrayd_frame_begin(getenv("REMARK"));
	for (size_t i = 0; i < sizeof(odd) / sizeof(*odd); i++)
		odd[i]();
	xrayd_frame_end();
	for (int i = 0; i < 2; i++)
		REQUIRE(pthread_create(&threads[i], NULL, run_thread, names[i]) == 0);
	for (int i = 0; i < 2; i++)
		pthread_join(threads[i], NULL);
	if (argc > 1)
		fail(argv[1]);
	return 0;
}
