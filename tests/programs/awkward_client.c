/* Linked with the library. Calls LLVM's interface at the awkward moment that its argument names. */
#include "program.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

enum {
	SUCCESS = 1,
	INITIALIZED = 2,
	FLUSHED = 2,
	FAILED = 3,
	FINALIZED = 4
};

struct buffer {
	const char *data;
	size_t size;
};

int __xray_set_handler(void (*handler)(int32_t, int));
int __xray_set_customevent_handler(void (*handler)(void *, size_t));
int __xray_patch(void);
int __xray_patch_object(int32_t object), __xray_patch_function(int32_t id);
uintptr_t __xray_function_address(int32_t id);
int __xray_log_select_mode(const char *name);
int __xray_log_init_mode(const char *name, const char *options);
int __xray_log_finalize(void), __xray_log_flushLog(void);
int __xray_log_process_buffers(void (*process)(const char *, struct buffer));

static long calls;
static int32_t last_id;
static int asks_at_exit;

TRACED void work(void)
{
	KEEP();
}

UNTRACED static void open_log(void)
{
	REQUIRE(__xray_log_select_mode("xray-fdr") == 0);
	REQUIRE(__xray_log_init_mode("xray-fdr", "func_duration_threshold_us=0") == INITIALIZED);
}

UNTRACED static void close_log(void)
{
	REQUIRE(__xray_log_finalize() == FINALIZED && __xray_log_flushLog() == FLUSHED);
}

UNTRACED static void *in_thread(void *(*function)(void *))
{
	pthread_t thread;
	void *result;

	REQUIRE(pthread_create(&thread, NULL, function, NULL) == 0);
	REQUIRE(pthread_join(thread, &result) == 0);
	return result;
}

UNTRACED static void *open_log_cancelled(void *unused)
{
	pthread_cancel(pthread_self());
	open_log();
	pthread_testcancel();
	return unused;
}

UNTRACED static void filter_call(uint32_t number, uint32_t action)
{
	struct sock_filter rules[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, action),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};

	prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
	prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){ 4, rules });
}

/* Refuses membarrier, as a kernel with nohz_full does. */
UNTRACED static void *patch_cancelled(void *unused)
{
	filter_call(SYS_membarrier, SECCOMP_RET_ERRNO | EINVAL);
	pthread_cancel(pthread_self());
	calls += __xray_patch() == SUCCESS;
	pthread_testcancel();
	return unused;
}

UNTRACED static void cancel(void)
{
	REQUIRE(in_thread(patch_cancelled) == PTHREAD_CANCELED && calls == 1);
	REQUIRE(in_thread(open_log_cancelled) == PTHREAD_CANCELED);
	work();
	close_log();
}

UNTRACED static void *flush(void *unused)
{
	__xray_log_flushLog();
	return unused;
}

UNTRACED static void read_late(const char *mode, struct buffer buffer)
{
	(void)mode;
	in_thread(flush);
	REQUIRE(fwrite(buffer.data, buffer.size, 1, stdout) == 1);
}

UNTRACED static void flush_under_reader(void)
{
	open_log();
	__xray_patch();
	work();
	__xray_log_finalize();
	REQUIRE(__xray_log_process_buffers(read_late) == FLUSHED);
}

UNTRACED static void patch_after_deepbind(void)
{
	void *library = dlopen("./libplugin.so", RTLD_NOW | RTLD_DEEPBIND);

	REQUIRE(library && dlclose(library) == 0);
	REQUIRE(__xray_patch() == SUCCESS && __xray_patch_object(1) == FAILED);
	REQUIRE(__xray_function_address(1 << 24 | 1) == 0);
}

UNTRACED static void on_call(int32_t id, int kind)
{
	calls += kind == 0;
	last_id = id;
}

UNTRACED static void call_plugin(void *library)
{
	REQUIRE(library && ((long (*)(long))dlsym(library, "plugin"))(1) == 2);
}

/* A file with another time is another object, as each build of a plugin is. */
UNTRACED static void load_many_objects(void)
{
	void *library = NULL;

	for (int i = 1; i <= 256; i++) {
		REQUIRE(!library || dlclose(library) == 0);
		REQUIRE(utimensat(AT_FDCWD, "libplugin.so", (struct timespec[]){ { 0 }, { i, 0 } },
				  0) == 0);
		library = dlopen("./libplugin.so", RTLD_NOW);
	}
	__xray_set_handler(on_call);
	REQUIRE(__xray_patch_object(0) == SUCCESS);
	call_plugin(library);
	REQUIRE(calls == 0 && __xray_patch_object(256) == SUCCESS);
	call_plugin(library);
	REQUIRE(calls == 1 && last_id == 0);
}

/* AArch64 has only the newer call. */
#ifdef SYS_rename
#define RENAME_CALL SYS_rename
#else
#define RENAME_CALL SYS_renameat
#endif

/* The test holds the main thread up where it gives the segment its name. */
UNTRACED static void *load_during_rename(void *unused)
{
	long number = 0;

	(void)unused;
	while (number != RENAME_CALL && !__atomic_load_n(&calls, __ATOMIC_RELAXED)) {
		FILE *file = fopen("/proc/self/syscall", "r");
		char line[32] = "";

		REQUIRE(file && fgets(line, sizeof(line), file) && fclose(file) == 0);
		number = strtol(line, NULL, 10);
	}
	return dlopen("./libplugin.so", RTLD_NOW);
}

UNTRACED static void load_while_opening(void)
{
	pthread_t thread;
	void *library;

	REQUIRE(pthread_create(&thread, NULL, load_during_rename, NULL) == 0);
	open_log();
	__atomic_store_n(&calls, 1, __ATOMIC_RELAXED);
	REQUIRE(pthread_join(thread, &library) == 0 && __xray_patch() == SUCCESS);
	call_plugin(library);
	close_log();
}

/* This runs after the C runtime's destructor, as those of libraries do. */
UNTRACED __attribute__((destructor(101))) static void ask_at_exit(void)
{
	if (!asks_at_exit)
		return;
	REQUIRE(__xray_function_address(1) == (uintptr_t)work);
	REQUIRE(__xray_set_handler(on_call) && __xray_patch_function(1) == SUCCESS);
	work();
	REQUIRE(calls == 1);
}

UNTRACED static int patch_in_walk(struct dl_phdr_info *object, size_t size, void *unused)
{
	(void)object;
	(void)size;
	(void)unused;
	return __xray_patch_function(1) != SUCCESS;
}

UNTRACED static void *walk_objects(void *unused)
{
	while (!__atomic_load_n(&calls, __ATOMIC_RELAXED)) {
		REQUIRE(dl_iterate_phdr(patch_in_walk, NULL) == 0);
		usleep(1);
	}
	return unused;
}

UNTRACED static void patch_during_walks(void)
{
	pthread_t thread;

	REQUIRE(pthread_create(&thread, NULL, walk_objects, NULL) == 0);
	for (int i = 0; i < 2000; i++)
		REQUIRE(dlclose(dlopen("./libplugin.so", RTLD_NOW)) == 0);
	__atomic_store_n(&calls, 1, __ATOMIC_RELAXED);
	REQUIRE(pthread_join(thread, NULL) == 0);
}

#define IS(word) (strcmp(argv[1], word) == 0)

static _Atomic long late_tid;

UNTRACED static void *work_late(void *unused)
{
	late_tid = syscall(SYS_gettid);
	work();
	return unused;
}

UNTRACED static int is_in_prctl(long tid)
{
	char text[64];

	snprintf(text, sizeof(text), "/proc/self/task/%ld/syscall", tid);

	int fd = open(text, O_RDONLY);
	ssize_t size = fd < 0 ? -1 : read(fd, text, sizeof(text) - 1);

	close(fd);
	text[size > 0 ? size : 0] = '\0';
	return strtol(text, NULL, 10) == SYS_prctl;
}

/* A thread's first event asks for its name, and the test holds it there. */
UNTRACED static void close_during_an_event(void)
{
	pthread_t thread;

	open_log();
	REQUIRE(__xray_patch() == SUCCESS);
	work();
	late_tid = 0;
	REQUIRE(pthread_create(&thread, NULL, work_late, NULL) == 0);
	while (!is_in_prctl(late_tid))
		usleep(1000);
	close_log();
	REQUIRE(pthread_join(thread, NULL) == 0);
}

static volatile sig_atomic_t steps_left;

UNTRACED static void on_event(void *data, size_t size)
{
	(void)data;
	(void)size;
	calls++;
}

#ifdef __x86_64__
UNTRACED static void on_step(int number, siginfo_t *info, void *context)
{
	(void)number;
	(void)info;
	if (--steps_left)
		return;
	((ucontext_t *)context)->uc_mcontext.gregs[REG_EFL] &= ~0x100;
	work();
}

/* The trap flag raises SIGTRAP after each instruction. */
TRACED static void step_into_event(void)
{
	REQUIRE(__xray_set_customevent_handler(on_event));
	__asm__ volatile("pushfq; orq $0x100, (%%rsp); popfq" : : : "memory", "cc");
	__xray_customevent("text", 4);
	__asm__ volatile("pushfq; andq $~0x100, (%%rsp); popfq" : : : "memory", "cc");
}

/* Each time, the thread has been writing events to a log until the handler is set. */
UNTRACED static void interrupt_events(void)
{
	sigaction(SIGTRAP, &(struct sigaction){ .sa_sigaction = on_step, .sa_flags = SA_SIGINFO },
		  NULL);
	REQUIRE(__xray_patch() == SUCCESS);
	for (int steps = 1; steps <= 60; steps++) {
		open_log();
		work();
		steps_left = steps;
		step_into_event();
		REQUIRE(calls == steps);
		close_log();
	}
}
#else /* where a program cannot step through its own code */
#define interrupt_events abort
#endif

static volatile sig_atomic_t child = -1;

UNTRACED static void fork_now(int number)
{
	(void)number;
	child = fork();
}

/* The test sends the signal as the code is written. */
UNTRACED static void fork_during_patch(void)
{
	int status;

	signal(SIGUSR1, fork_now);
	open_log();
	work();
	REQUIRE(__xray_patch() == SUCCESS);
	if (child == 0)
		_exit(0);
	REQUIRE(child > 0 && waitpid(child, &status, 0) == child && status == 0);
}

UNTRACED static void refuse_call(int number, siginfo_t *info, void *context)
{
	(void)number;
	(void)info;
#ifdef __x86_64__
	((ucontext_t *)context)->uc_mcontext.gregs[REG_RAX] = -EPERM;
#else
	((ucontext_t *)context)->uc_mcontext.regs[0] = -EPERM;
#endif
	calls++;
}

UNTRACED static void patch_in_sandbox(void)
{
	sigaction(SIGSYS,
		  &(struct sigaction){ .sa_sigaction = refuse_call, .sa_flags = SA_SIGINFO }, NULL);
	filter_call(SYS_pwrite64, SECCOMP_RET_TRAP);
	REQUIRE(__xray_patch() == SUCCESS && calls > 0);
}

UNTRACED int main(int argc, char **argv)
{
	REQUIRE(argc == 2);
	if (IS("cancel"))
		cancel();
	else if (IS("reader"))
		flush_under_reader();
	else if (IS("deepbind"))
		patch_after_deepbind();
	else if (IS("objects"))
		load_many_objects();
	else if (IS("load"))
		load_while_opening();
	else if (IS("exit"))
		asks_at_exit = 1;
	else if (IS("walk"))
		patch_during_walks();
	else if (IS("step"))
		interrupt_events();
	else if (IS("fork"))
		fork_during_patch();
	else if (IS("sandbox"))
		patch_in_sandbox();
	else if (IS("late"))
		for (int logs = 0; logs < 2; logs++)
			close_during_an_event();
	else
		REQUIRE(!"a known moment");
	return 0;
}
