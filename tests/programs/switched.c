/* A program whose sleds are switched while a thread runs them. It does what each line of its input
 * says, and answers with a number. With -DPLUGIN, this is the library that it loads. */
#include "program.h"

#ifdef PLUGIN

TRACED long plugin(long x)
{
	return x + 1;
}

#else

#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>

enum {
	PAGE_BYTES = 4096,
	FILLER = 0xaa,
};

static void *library;
static long (*plugin)(long);
static uint8_t *data; /* mapped where the plugin's code was */
static volatile pid_t handlers_child = -1;
static pthread_barrier_t barrier;

TRACED long step(long x)
{
	return x * 3 % 1000003;
}

TRACED void probe(void)
{
	KEEP();
}

TRACED void other(void)
{
	KEEP();
}

UNTRACED static void *compute(void *unused)
{
	sigset_t signals;

	sigfillset(&signals);
	pthread_sigmask(SIG_BLOCK, &signals, NULL);
	for (long x = 1;; x = x * 3 % 1000003) {
		REQUIRE(step(x) == x * 3 % 1000003);
		usleep(200);
	}
	return unused;
}

/* A dormant entry sled jumps over all nine of its other bytes. */
UNTRACED static int is_live(const void *function)
{
	return function && memcmp(function, "\xeb\x09", 2) != 0;
}

UNTRACED static void call_ten_times(void)
{
	for (int i = 0; i < 10; i++) {
		probe();
		other();
	}
}

UNTRACED static void call_other_often(void)
{
	for (int i = 0; i < 20000; i++)
		other();
}

UNTRACED static void set_first_byte(void *function, uint8_t byte)
{
	REQUIRE(mprotect((char *)function - (uintptr_t)function % PAGE_BYTES, PAGE_BYTES,
			 PROT_READ | PROT_WRITE | PROT_EXEC) == 0);
	*(volatile uint8_t *)function = byte;
}

UNTRACED static void load(int flags)
{
	REQUIRE((library = dlopen("./libplugin.so", RTLD_NOW | flags)));
	plugin = (long (*)(long))dlsym(library, "plugin");
	REQUIRE(plugin(1) == 2);
	if (handlers_child == 0)
		_exit(0);
	if (handlers_child > 0)
		await_success(handlers_child);
}

/* Nobody can write to a shared mapping of a file that is open only for reading. */
UNTRACED static void make_plugin_unwritable(void)
{
	char *page = (char *)plugin - (uintptr_t)plugin % PAGE_BYTES;
	int fd = open("plugin.page", O_WRONLY | O_CREAT, 0700);

	REQUIRE(write(fd, page, PAGE_BYTES) == PAGE_BYTES && close(fd) == 0);
	fd = open("plugin.page", O_RDONLY);
	REQUIRE(mmap(page, PAGE_BYTES, PROT_READ | PROT_EXEC, MAP_SHARED | MAP_FIXED, fd, 0) ==
		page);
	REQUIRE(unlink("plugin.page") == 0);
}

UNTRACED static void unload(void)
{
	void *page = (char *)plugin - (uintptr_t)plugin % PAGE_BYTES;

	REQUIRE(dlclose(library) == 0);
	plugin = NULL;
	data = mmap(page, PAGE_BYTES, PROT_READ | PROT_WRITE,
		    MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
	REQUIRE(data == page);
	memset(data, FILLER, PAGE_BYTES);
}

UNTRACED static void fork_in_handler(int number)
{
	(void)number;
	handlers_child = fork();
}

UNTRACED static void call_in_child(pid_t child)
{
	if (child == 0) {
		call_ten_times();
		_exit(0);
	}
	await_success(child);
}

UNTRACED static void *fork_at_barrier(void *unused)
{
	pthread_barrier_wait(&barrier);
	call_in_child(fork());
	return unused;
}

UNTRACED static void fork_twice_at_once(void)
{
	pthread_t thread;

	pthread_barrier_init(&barrier, NULL, 2);
	REQUIRE(pthread_create(&thread, NULL, fork_at_barrier, NULL) == 0);
	fork_at_barrier(NULL);
	pthread_join(thread, NULL);
}

UNTRACED static void *step_when_told(void *unused)
{
	while (access("go", F_OK))
		usleep(1000);
	REQUIRE(step(1) == 3);
	return unused;
}

/* The child serves the further commands. It has no segment until the file "go" exists. */
UNTRACED static void continue_in_child(pid_t child)
{
	pthread_t thread;

	if (child) {
		await_success(child);
		_exit(0);
	}
	REQUIRE(pthread_create(&thread, NULL, step_when_told, NULL) == 0);
}

#define IS(word) (strcmp(line, word "\n") == 0)

UNTRACED static long obey(const char *line)
{
	if (IS("live"))
		return is_live(step) + is_live(probe) + is_live(other) + is_live(plugin);
	if (IS("patch"))
		return ((int (*)(void))dlsym(RTLD_DEFAULT, "__xray_patch"))();
	if (IS("unpatch"))
		return ((int (*)(void))dlsym(RTLD_DEFAULT, "__xray_unpatch"))();
	if (IS("probe"))
		call_ten_times();
	else if (IS("load"))
		load(0);
	else if (IS("load deepbind"))
		load(RTLD_DEEPBIND);
	else if (IS("unwritable"))
		make_plugin_unwritable();
	else if (IS("hot"))
		call_other_often();
	else if (IS("rewrite"))
		set_first_byte(other, 0xc3);
	else if (IS("unload"))
		unload();
	else if (IS("fork"))
		call_in_child(fork());
	else if (IS("_Fork"))
		call_in_child(_Fork());
	else if (IS("two forks"))
		fork_twice_at_once();
	else if (IS("become child"))
		continue_in_child(_Fork());
	else if (IS("become atfork child"))
		continue_in_child(fork());
	else if (IS("undumpable"))
		prctl(PR_SET_DUMPABLE, 0);
	else
		REQUIRE(!"a known command");
	return getpid();
}

UNTRACED int main(void)
{
	pthread_t thread;

	setvbuf(stdout, NULL, _IOLBF, 0);
	signal(SIGUSR1, fork_in_handler);
	REQUIRE(pthread_create(&thread, NULL, compute, NULL) == 0);
	for (char line[32]; fgets(line, sizeof(line), stdin);)
		printf("%ld\n", obey(line));
	for (int i = 0; data && i < PAGE_BYTES; i++)
		REQUIRE(data[i] == FILLER);
	return 0;
}

#endif
