/* attach_target ACTIVITY: a program to attach to. It prints "ready", and its main thread keeps up
 * the activity until its input ends. Then it calls probe() ten times, and exits 0 only if its
 * results, descriptors, threads and signal state are as they would have been without us.
 *
 * A second thread waits for the end of the input. The program prints "bystander stopped" if that
 * thread was disturbed, and "EINTR" for each call that failed so. With -DOWN_MALLOC it has its own
 * allocator, which aborts if it is entered twice. */
#include "program.h"

#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <linux/filter.h>
#include <linux/futex.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <time.h>

#ifdef __aarch64__
#define ALARM_US 5000 /* with a faster timer, an emulated machine would only handle signals */
#else
#define ALARM_US 200
#endif

static _Atomic uint32_t must_end;
static int wake_pipe[2];

TRACED static void probe(void)
{
	KEEP();
}

static void say(const char *line)
{
	REQUIRE(write(STDOUT_FILENO, line, strlen(line)) > 0);
}

/* Whether a blocking call has ended properly. */
static bool succeeded(long result)
{
	if (result < 0 && errno == EINTR)
		say("EINTR\n");
	REQUIRE(result >= 0 || errno == EINTR || errno == EAGAIN);
	return result >= 0;
}

#ifdef OWN_MALLOC
static _Alignas(16) char heap[16 << 20];
static _Atomic size_t heap_used;
static __thread bool is_allocating;

__attribute__((noinline)) void *malloc(size_t size)
{
	REQUIRE(!is_allocating);
	is_allocating = true;
	if (size == 1)
		usleep(2000);
	for (volatile int i = 0; i < 10000; i++)
		;

	size_t *block = (size_t *)(heap + atomic_fetch_add(&heap_used, size / 16 * 16 + 32));

	REQUIRE(heap_used <= sizeof(heap));
	*block = size;
	is_allocating = false;
	return block + 2;
}

void free(void *pointer)
{
	(void)pointer;
}

void *calloc(size_t count, size_t size)
{
	void *volatile block = malloc(count * size);

	return block;
}

void *realloc(void *old, size_t size)
{
	size_t old_size = old ? ((size_t *)old)[-2] : 0;

	return memcpy(malloc(size), old ? old : "", old_size < size ? old_size : size);
}

/* It sleeps both inside the allocator and outside. */
static void sleep_in_turns(void)
{
	void *(*volatile allocate_bytes)(size_t) = malloc;

	while (!must_end) {
		REQUIRE(allocate_bytes(1));
		usleep(1000);
	}
}
#endif

static void allocate(void)
{
	enum {
		BLOCKS = 64
	};
	char *blocks[BLOCKS] = { 0 };

	for (unsigned i = 0; !must_end; i++) {
		char **block = &blocks[i % BLOCKS];

		REQUIRE(!*block || **block == (char)(i % BLOCKS));
		free(*block);
		*block = malloc(1 + i * 2654435761U % 5000);
		**block = (char)(i % BLOCKS);
	}
	for (int i = 0; i < BLOCKS; i++)
		free(blocks[i]);
}

static void compute(int steps)
{
	for (volatile int i = 0; i < steps; i++)
		;
}

/* Between two loads, errno and a message for dlerror() have to last. */
static void load_libraries(void)
{
	while (!must_end) {
		void *library = dlopen("./libplugin.so", RTLD_NOW);

		REQUIRE(library && dlsym(library, "plugin") && dlclose(library) == 0);
		REQUIRE(!dlsym(RTLD_DEFAULT, "no_such_symbol"));
		errno = EDOM;
		compute(5000);
		KEEP();
		REQUIRE(errno == EDOM);

		const char *message = dlerror();

		REQUIRE(message && strstr(message, "no_such_symbol"));
	}
}

#ifdef __aarch64__
#include "aarch64/hold_registers.h"
#else
#define EACH_OF_16 "0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15"
#define CLOBBERED_XMM                                                                              \
	"xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8", "xmm9", "xmm10",   \
		"xmm11", "xmm12", "xmm13", "xmm14", "xmm15"

/* Loads the vector registers, the red zone, the scratch registers and the carry and direction
 * flags, spins, and stores them all again. It is a leaf, so the red zone is its own. */
#define HOLD_REGISTERS(move, kind, numbers)                                                        \
	__asm__ volatile(".irp n," numbers "\n" move " \\n*64(%[in]), %%" kind "\\n\n.endr\n"      \
			 ".irp r,rax,rdx,r8,r9,r10,r11\n mov (%[in]), %%\\r\n.endr\n"              \
			 "mov %%rax, -128(%%rsp)\n mov %%rax, -8(%%rsp)\n"                         \
			 "mov $100000, %%ecx\n stc\n std\n 1: dec %%ecx\n jnz 1b\n"                \
			 "sbb $-1, %%rax\n"                                                        \
			 ".irp r,%%rdx,%%r8,%%r9,%%r10,%%r11,-128(%%rsp),-8(%%rsp)\n"              \
			 "xor \\r, %%rax\n.endr\n"                                                 \
			 "pushf\n cld\n pop %%rdx\n not %%rdx\n and $0x400, %%edx\n"               \
			 "or %%rdx, %%rax\n"                                                       \
			 ".irp n," numbers "\n" move " %%" kind "\\n, \\n*64(%[out])\n.endr\n"     \
			 : "=&a"(changed)                                                          \
			 : [in] "D"(in), [out] "S"(out)                                            \
			 : "rcx", "rdx", "r8", "r9", "r10", "r11", "cc", "memory", CLOBBERED_XMM)

__attribute__((noinline)) static bool hold_registers(const char *in, char *out, size_t width)
{
	uint64_t changed;

	if (width == 64)
		HOLD_REGISTERS("vmovups", "zmm", EACH_OF_16 ",16,17,18,19,20,21,22,23,30,31");
	else if (width == 32)
		HOLD_REGISTERS("vmovups", "ymm", EACH_OF_16);
	else
		HOLD_REGISTERS("movups", "xmm", EACH_OF_16);
	return !changed;
}

static void use_vectors(void)
{
	size_t width = __builtin_cpu_supports("avx512f") ? 64
		       : __builtin_cpu_supports("avx")	 ? 32
							 : 16;
	static char in[32 * 64], out[sizeof(in)];

	for (size_t i = 0; i < sizeof(in); i++)
		in[i] = out[i] = (char)(i * 7 + i / 64);
	while (!must_end) {
		REQUIRE(hold_registers(in, out, width));
		REQUIRE(memcmp(in, out, sizeof(in)) == 0);
	}
}
#endif

static void on_alarm(int signal)
{
	(void)signal;
	compute(20000);
}

static void on_user_signal(int signal)
{
	(void)signal;
	say("handled\n");
}

/* The handler mostly interrupts malloc, so it is no place for dlopen. */
static void handle_signals(void)
{
	setitimer(ITIMER_REAL, &(struct itimerval){ { 0, ALARM_US }, { 0, ALARM_US } }, NULL);
	allocate();
	setitimer(ITIMER_REAL, &(struct itimerval){ 0 }, NULL);
	usleep(1);
}

static void block_in_read(void)
{
	char byte;

	while (!succeeded(read(wake_pipe[0], &byte, 1)))
		;
	REQUIRE(must_end && byte == 'x');
}

static void block_in_nanosleep(void)
{
	const long step_ns = 50000000;
	struct timespec start, end;

	while (!must_end) {
		clock_gettime(CLOCK_MONOTONIC, &start);
		if (!succeeded(nanosleep(&(struct timespec){ 0, step_ns }, NULL)))
			continue;
		clock_gettime(CLOCK_MONOTONIC, &end);
		REQUIRE((end.tv_sec - start.tv_sec) * 1000000000 + end.tv_nsec - start.tv_nsec >=
			step_ns);
	}
}

static void block_in_epoll(void)
{
	struct epoll_event event = { EPOLLIN, { .u32 = 7 } };
	int fd = epoll_create1(0);

	REQUIRE(epoll_ctl(fd, EPOLL_CTL_ADD, wake_pipe[0], &event) == 0);
	event.data.u32 = 0;
	while (!succeeded(epoll_wait(fd, &event, 1, -1)))
		;
	REQUIRE(must_end && event.data.u32 == 7);
	close(fd);
}

static void block_in_futex(void)
{
	while (!succeeded(syscall(SYS_futex, &must_end, FUTEX_WAIT_PRIVATE, 0, NULL)) && !must_end)
		;
	REQUIRE(must_end);
}

static void *load_in_thread(void *unused)
{
	load_libraries();
	return unused;
}

static void block_beside_loader(void)
{
	pthread_t loader;

	REQUIRE(pthread_create(&loader, NULL, load_in_thread, NULL) == 0);
	block_in_read();
	pthread_join(loader, NULL);
}

static int compare_slowly(const void *left, const void *right)
{
	block_in_read();
	return left < right;
}

static void block_in_callback(void)
{
	qsort((char[2]){ 0 }, 2, 1, compare_slowly);
	KEEP();
}

static void wait_in_handler(int signal)
{
	(void)signal;
	block_in_read();
	KEEP();
}

static void block_in_handler(void)
{
	struct sigaction old;

	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = wait_in_handler }, &old);
	ualarm(1000, 0);
	while (!must_end)
		;
	sigaction(SIGALRM, &old, NULL);
}

/* It must neither end early nor start again. */
static void sleep_once(void)
{
	struct timespec start, end;

	clock_gettime(CLOCK_MONOTONIC, &start);
	REQUIRE(nanosleep(&(struct timespec){ 8, 0 }, NULL) == 0);
	clock_gettime(CLOCK_MONOTONIC, &end);
	printf("slept %ld\n", end.tv_sec - start.tv_sec - (end.tv_nsec < start.tv_nsec));
}

static void filter_system_call(unsigned number)
{
	struct sock_filter steps[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};

	REQUIRE(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
		prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){ 4, steps }) == 0);
}

static int wait_for_end(const void *left, const void *right)
{
	struct rusage before, after;
	char byte;

	getrusage(RUSAGE_THREAD, &before);
	REQUIRE(read(STDIN_FILENO, &byte, 1) == 0);
	getrusage(RUSAGE_THREAD, &after);
	if (after.ru_nvcsw > before.ru_nvcsw + 1)
		say("bystander stopped\n");
	return left < right;
}

/* It waits in a callback from libc, so that only the main thread can be used to attach. */
static void *stand_by(void *unused)
{
	qsort((char[2]){ 0 }, 2, 1, wait_for_end);
	must_end = 1;
	syscall(SYS_futex, &must_end, FUTEX_WAKE_PRIVATE, 1);
	REQUIRE(write(wake_pipe[1], "x", 1) == 1);
	for (;;)
		pause();
	return unused;
}

/* Only integers of one size, so that two can be compared as bytes. */
struct state {
	struct {
		intptr_t handler, flags, is_blocked, is_pending;
	} signals[NSIG];
	intptr_t signal_stack;
	intptr_t descriptors;
};

static int count_files(const char *path)
{
	DIR *folder = opendir(path);
	int count = -2;

	while (readdir(folder))
		count++;
	closedir(folder);
	return count;
}

static void read_state(struct state *state)
{
	sigset_t blocked, pending;
	stack_t stack;

	sigprocmask(SIG_BLOCK, NULL, &blocked);
	sigpending(&pending);
	for (int signal = 1; signal < NSIG; signal++) {
		struct sigaction action = { 0 };

		if (signal != SIGBUS)
			sigaction(signal, NULL, &action);
		state->signals[signal].handler = (intptr_t)action.sa_handler;
		state->signals[signal].flags = action.sa_flags;
		state->signals[signal].is_blocked = sigismember(&blocked, signal);
		state->signals[signal].is_pending = sigismember(&pending, signal);
	}
	sigaltstack(NULL, &stack);
	state->signal_stack = (intptr_t)stack.ss_sp;
	state->descriptors = count_files("/proc/self/fd");
}

static bool has_two_threads(void)
{
	for (int tries = 0; tries < 1000 && count_files("/proc/self/task") != 2; tries++)
		usleep(1000); /* one that has been joined is listed for a moment longer */
	return count_files("/proc/self/task") == 2;
}

/* SIGUSR1 interrupts a call, and SIGHUP restarts it. SIGURG is blocked and pending. */
static void set_up_signals(void)
{
	sigset_t signals;
	pthread_t bystander;

	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = on_alarm }, NULL);
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = on_user_signal }, NULL);
	sigaction(SIGHUP,
		  &(struct sigaction){ .sa_handler = on_user_signal, .sa_flags = SA_RESTART },
		  NULL);
	sigfillset(&signals);
	sigprocmask(SIG_SETMASK, &signals, NULL);
	REQUIRE(pthread_create(&bystander, NULL, stand_by, NULL) == 0);
	sigemptyset(&signals);
	sigaddset(&signals, SIGURG);
	sigprocmask(SIG_SETMASK, &signals, NULL);
	raise(SIGURG);
}

static const struct {
	const char *name;
	void (*run)(void);
} activities[] = {
	{ "malloc", allocate },
	{ "dlopen", load_libraries },
	{ "vectors", use_vectors },
#ifdef __aarch64__
	{ "sleeping-vectors", sleep_with_vectors },
#endif
	{ "handlers", handle_signals },
	{ "read", block_in_read },
	{ "nanosleep", block_in_nanosleep },
	{ "epoll_wait", block_in_epoll },
	{ "futex", block_in_futex },
	{ "beside-dlopen", block_beside_loader },
	{ "handler", block_in_handler },
	{ "long-sleep", sleep_once },
	{ "callback", block_in_callback },
#ifdef OWN_MALLOC
	{ "own-malloc", sleep_in_turns },
#endif
};

/* A second argument is the number of a system call for which seccomp is to kill it. */
int main(int argc, char **argv)
{
	static struct state before, after;
	size_t i = 0;

	REQUIRE(argc >= 2 && pipe(wake_pipe) == 0);
	while (strcmp(activities[i].name, argv[1]) != 0)
		REQUIRE(++i < sizeof(activities) / sizeof(*activities));
	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY); /* for Yama */
	if (argc > 2)
		filter_system_call((unsigned)strtoul(argv[2], NULL, 10));
	set_up_signals();
	read_state(&before);
	say("ready\n");
	activities[i].run();
	for (int call = 0; call < 10; call++)
		probe();
	read_state(&after);
	REQUIRE(memcmp(&before, &after, sizeof(before)) == 0 && has_two_threads());
	return 0;
}
