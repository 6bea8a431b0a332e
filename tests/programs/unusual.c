/* Programs that few people write, chosen by the first argument. Those that are switched on and off
 * call `work` once for each line of their input, and answer it. */
#include "program.h"

#include <dlfcn.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>

extern char _init[], etext[];

TRACED void work(void)
{
	KEEP();
}

TRACED void slow(void)
{
	for (int i = 0; i < 20000; i++)
		work();
}

TRACED void *end_inside(void *unused)
{
	work();
	pthread_exit(unused);
}

UNTRACED static void *serve(void *unused)
{
	for (char line[16]; fgets(line, sizeof(line), stdin); printf("%d\n", getpid()))
		work();
	exit(0);
	return unused;
}

UNTRACED static void *load_while_cancelled(void *path)
{
	pthread_cancel(pthread_self());

	void *library = dlopen(path, RTLD_NOW);

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, NULL);
	return library;
}

UNTRACED static void move_text_to_anonymous_pages(void)
{
	char *start = _init - (long)_init % 4096;
	size_t size = (etext - start + 4095) / 4096 * 4096;
	void *copy = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	REQUIRE(copy != MAP_FAILED);
	memcpy(copy, start, size);
	REQUIRE(mprotect(copy, size, PROT_READ | PROT_EXEC) == 0);
	REQUIRE(mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, start) == start);
}

UNTRACED static void *in_thread(void *(*function)(void *), void *argument)
{
	pthread_t thread;

	REQUIRE(pthread_create(&thread, NULL, function, argument) == 0);
	REQUIRE(pthread_join(thread, &argument) == 0);
	return argument;
}

#define IS(word) (strcmp(argv[1], word) == 0)

UNTRACED int main(int argc, char **argv)
{
	pthread_t thread;

	REQUIRE(argc > 1 && setvbuf(stdout, NULL, _IOLBF, 0) == 0);
	if (IS("cancelled")) {
		void *library = in_thread(load_while_cancelled, argv[2]);

		return !library || library == PTHREAD_CANCELED;
	}
	if (IS("careless")) {
		work();
		return sigaltstack((stack_t *)8, NULL) != -1 || pthread_getspecific(0);
	}
	if (IS("subreaper"))
		REQUIRE(prctl(PR_SET_CHILD_SUBREAPER, 1) == 0 && execvp(argv[2], argv + 2) == 0);
	if (IS("leaderless")) {
		REQUIRE(pthread_create(&thread, NULL, serve, NULL) == 0);
		pthread_exit(NULL);
	}
	if (IS("anonymous"))
		move_text_to_anonymous_pages();
	for (int i = 0; IS("slow") && i < 100; i++)
		slow();
	for (int i = 0; IS("churn") && i < 3000; i++)
		in_thread(end_inside, NULL);
	serve(NULL);
}
