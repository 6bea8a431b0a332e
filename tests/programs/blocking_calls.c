/* Uses the library calls that waits=on wraps, in the ways that a wrapper could break. */
#include "program.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <netdb.h>
#include <netinet/in.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>

/* The condition variables of glibc 2.2.5 have another layout, so a call of today's would crash. */
int old_cond_timedwait(pthread_cond_t *, pthread_mutex_t *, const struct timespec *);
int old_cond_init(pthread_cond_t *, const pthread_condattr_t *);
int old_cond_destroy(pthread_cond_t *);
#ifdef __x86_64__
__asm__(".symver old_cond_timedwait, pthread_cond_timedwait@GLIBC_2.2.5");
__asm__(".symver old_cond_init, pthread_cond_init@GLIBC_2.2.5");
__asm__(".symver old_cond_destroy, pthread_cond_destroy@GLIBC_2.2.5");
#else /* which has only today's */
#define old_cond_timedwait pthread_cond_timedwait
#define old_cond_init pthread_cond_init
#define old_cond_destroy pthread_cond_destroy
#endif

static const struct timespec long_ago;

TRACED static void errno_is_kept(void)
{
	char byte;

	errno = EDOM;
	REQUIRE(poll(NULL, 0, 1) == 0 && errno == EDOM);
	REQUIRE(read(-1, &byte, 1) == -1 && errno == EBADF);
}

TRACED static void every_argument_arrives(void)
{
	const struct sockaddr_in address = { AF_INET, htons(80), { htonl(INADDR_LOOPBACK) }, "" };
	char host[32], service[32];
	struct stat status;
	uint32_t word = 0;

	REQUIRE(getnameinfo((const struct sockaddr *)&address, sizeof(address), host, sizeof(host),
			    service, sizeof(service), NI_NUMERICHOST | NI_NUMERICSERV) == 0);
	REQUIRE(strcmp(host, "127.0.0.1") == 0 && strcmp(service, "80") == 0);
	REQUIRE(syscall(SYS_futex, &word, FUTEX_WAIT_BITSET, 0, &long_ago, NULL, 1) == -1 &&
		errno == ETIMEDOUT);
	REQUIRE(syscall(SYS_getpid) == getpid());

	int fd = open("made", O_CREAT | O_WRONLY, 0500);

	REQUIRE(fstat(fd, &status) == 0 && (status.st_mode & 0777) == 0500 && unlink("made") == 0);
}

/* These have more arguments than there are registers for. None needs a network. */
TRACED static void stack_arguments_arrive(void)
{
	struct in6_addr no_host = IN6ADDR_ANY_INIT;
	struct hostent host, *found = &host;
	struct sockaddr sender;
	socklen_t sender_bytes = sizeof(sender);
	volatile size_t unknown_size = 1; /* so that _FORTIFY_SOURCE calls __recvfrom_chk() */
	char buffer[1024];
	int error = 0, ends[2];

	gethostbyaddr_r(&no_host, sizeof(no_host), AF_INET6, &host, buffer, sizeof(buffer), &found,
			&error);
	REQUIRE(!found && error == HOST_NOT_FOUND && IN6_IS_ADDR_UNSPECIFIED(&no_host));
	REQUIRE(gethostbyname2_r("127.0.0.1", AF_INET, &host, buffer, 0, &found, &error) == ERANGE);
	REQUIRE(error == NETDB_INTERNAL);
	REQUIRE(socketpair(AF_UNIX, SOCK_DGRAM, 0, ends) == 0 && send(ends[0], "x", 1, 0) == 1);
	REQUIRE(recvfrom(ends[1], buffer, unknown_size, 0, &sender, &sender_bytes) == 1);
	REQUIRE(sender_bytes == 0);
}

UNTRACED static int yield_last(void *unused)
{
	(void)unused;
	return sched_yield();
}

/* The return address of that tail call is the last word of the stack. */
TRACED static void nothing_is_read_past_the_stack(void)
{
	const size_t size = 64 << 10;
	char *stack =
		mmap(NULL, 2 * size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	REQUIRE(stack != MAP_FAILED && mprotect(stack + size, size, PROT_NONE) == 0);
	await_success(clone(yield_last, stack + size, SIGCHLD, NULL));
}

static void init_mutex(pthread_mutex_t *mutex, int type, int robustness, int protocol)
{
	pthread_mutexattr_t attributes;

	pthread_mutexattr_init(&attributes);
	pthread_mutexattr_settype(&attributes, type);
	pthread_mutexattr_setrobust(&attributes, robustness);
	pthread_mutexattr_setprotocol(&attributes, protocol);
	REQUIRE(pthread_mutex_init(mutex, &attributes) == 0);
}

static void *die_holding(void *mutex)
{
	REQUIRE(pthread_mutex_lock(mutex) == 0);
	return NULL;
}

/* None of these waits. */
TRACED static void every_kind_of_lock_works(int protocol)
{
	pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
	pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
	pthread_mutex_t mutex;
	pthread_t thread;
	sem_t semaphore;

	init_mutex(&mutex, PTHREAD_MUTEX_RECURSIVE, PTHREAD_MUTEX_STALLED, protocol);
	REQUIRE(pthread_mutex_lock(&mutex) == 0 && pthread_mutex_lock(&mutex) == 0);
	REQUIRE(pthread_mutex_unlock(&mutex) == 0 && pthread_mutex_unlock(&mutex) == 0);
	init_mutex(&mutex, PTHREAD_MUTEX_ERRORCHECK, PTHREAD_MUTEX_STALLED, protocol);
	REQUIRE(pthread_mutex_lock(&mutex) == 0);
	REQUIRE(pthread_mutex_lock(&mutex) == EDEADLK);
	REQUIRE(pthread_mutex_unlock(&mutex) == 0);
	REQUIRE(pthread_mutex_unlock(&mutex) == EPERM);
	init_mutex(&mutex, PTHREAD_MUTEX_NORMAL, PTHREAD_MUTEX_ROBUST, protocol);
	REQUIRE(pthread_create(&thread, NULL, die_holding, &mutex) == 0);
	REQUIRE(pthread_join(thread, NULL) == 0 && pthread_mutex_lock(&mutex) == EOWNERDEAD);
	REQUIRE(pthread_mutex_consistent(&mutex) == 0 && pthread_mutex_unlock(&mutex) == 0);
	for (int i = 0; i < 2; i++) {
		REQUIRE(pthread_rwlock_wrlock(&rwlock) == 0 && pthread_rwlock_unlock(&rwlock) == 0);
		REQUIRE(pthread_rwlock_rdlock(&rwlock) == 0 && pthread_rwlock_rdlock(&rwlock) == 0);
		REQUIRE(pthread_rwlock_unlock(&rwlock) == 0 && pthread_rwlock_unlock(&rwlock) == 0);
	}
	REQUIRE(pthread_cond_signal(&condition) == 0);
	REQUIRE(sem_init(&semaphore, 0, 1) == 0 && sem_wait(&semaphore) == 0);
}

TRACED static void old_versions_stay_old(void)
{
	pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
	pthread_cond_t condition;
	void *allocated;

	memset(&condition, 0, sizeof(condition));
	REQUIRE(old_cond_init(&condition, NULL) == 0 && pthread_mutex_lock(&mutex) == 0);
	REQUIRE(old_cond_timedwait(&condition, &mutex, &long_ago) == ETIMEDOUT);
	memcpy(&allocated, &condition, sizeof(allocated));
#ifdef __x86_64__
	REQUIRE((uintptr_t)allocated > 4096);
#endif
	REQUIRE(old_cond_destroy(&condition) == 0);
}

static pthread_mutex_t cancelled_mutex = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
static _Atomic int cleanups;

static void clean_up(void *mutex)
{
	cleanups += pthread_mutex_unlock(mutex) == 0;
}

TRACED static void *wait_for_ever(void *condition)
{
	pthread_mutex_lock(&cancelled_mutex);
	pthread_cleanup_push(clean_up, &cancelled_mutex);
	if (condition)
		pthread_cond_wait(condition, &cancelled_mutex);
	else
		pause();
	pthread_cleanup_pop(0);
	return NULL;
}

TRACED static void cancellation_unwinds(pthread_cond_t *condition)
{
	int before = cleanups;
	pthread_t thread;
	void *result;

	REQUIRE(pthread_create(&thread, NULL, wait_for_ever, condition) == 0);
	REQUIRE(pthread_cancel(thread) == 0 && pthread_join(thread, &result) == 0);
	REQUIRE(result == PTHREAD_CANCELED && cleanups == before + 1);
}

TRACED static void addresses_are_kept(void)
{
#ifdef __PIE__
	int (*volatile function)(int) = fdatasync;

	REQUIRE((void *)function == dlsym(RTLD_DEFAULT, "fdatasync"));
#endif
}

int main(void)
{
	pthread_cond_t condition = PTHREAD_COND_INITIALIZER;

	errno_is_kept();
	errno_is_kept();
	every_argument_arrives();
	stack_arguments_arrive();
	nothing_is_read_past_the_stack();
	every_kind_of_lock_works(PTHREAD_PRIO_NONE);
	every_kind_of_lock_works(PTHREAD_PRIO_INHERIT);
	old_versions_stay_old();
	cancellation_unwinds(NULL);
	cancellation_unwinds(&condition);
	addresses_are_kept();
	return 0;
}
