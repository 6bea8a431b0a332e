/* Forks children that use a library which is loaded already, while another thread either does the
 * same ("close") or stays inside dl_iterate_phdr() ("iterate"). Untraced, no child waits for a lock
 * that the other thread held. */
#include "program.h"

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <semaphore.h>
#include <string.h>

enum {
	CHILDREN = 40,
	PATIENCE_S = 10,
};

static sem_t started;

static void use_library(void)
{
	void *library = dlopen("libm.so.6", RTLD_NOW);

	REQUIRE(library && dlsym(library, "cos") && dlclose(library) == 0);
}

static int stay(struct dl_phdr_info *info, size_t size, void *unused)
{
	(void)info;
	(void)size;
	(void)unused;
	sem_post(&started);
	return pause();
}

static void *other_thread(void *how)
{
	if (strcmp(how, "iterate") == 0)
		dl_iterate_phdr(stay, NULL);
	sem_post(&started);
	for (;;)
		use_library();
}

int main(int argc, char **argv)
{
	pthread_t thread;

	REQUIRE(argc == 2 && dlopen("libm.so.6", RTLD_NOW));
	sem_init(&started, 0, 0);
	pthread_create(&thread, NULL, other_thread, argv[1]);
	sem_wait(&started);
	for (int i = 0; i < CHILDREN; i++) {
		pid_t child = fork();

		if (child == 0) {
			alarm(PATIENCE_S);
			use_library();
			_exit(0);
		}
		await_success(child);
	}
	_exit(0);
}
