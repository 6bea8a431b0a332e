/* opens_in_threads LIBRARY...: a thread for each library opens it, calls one() and closes it, 300
 * times. The first two open theirs in a new namespace, and the third with RTLD_DEEPBIND. */
#include "program.h"

#include <dlfcn.h>
#include <pthread.h>

enum {
	MOST_THREADS = 8,
	ROUNDS = 300
};

static char **paths;

UNTRACED static void *run(void *argument)
{
	char **path = argument;

	for (int round = 0; round < ROUNDS; round++) {
		int flags = RTLD_LAZY | (path == paths + 2 ? RTLD_DEEPBIND : 0);
		void *library = path < paths + 2 ? dlmopen(LM_ID_NEWLM, *path, flags)
						 : dlopen(*path, flags);

		REQUIRE(library);
		REQUIRE(((long (*)(long))dlsym(library, "one"))(1) == 2);
		REQUIRE(dlclose(library) == 0);
	}
	return NULL;
}

UNTRACED int main(int argc, char **argv)
{
	pthread_t threads[MOST_THREADS];

	REQUIRE(argc - 1 <= MOST_THREADS);
	paths = argv + 1;
	for (int i = 0; i < argc - 1; i++)
		REQUIRE(pthread_create(&threads[i], NULL, run, paths + i) == 0);
	for (int i = 0; i < argc - 1; i++)
		pthread_join(threads[i], NULL);
	return 0;
}
