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
#include <semaphore.h>
#include <stdint.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>

/* The condition variables of glibc 2.2.5 have another layout, so a call of today's would crash. */
int old_cond_timedwait(pthread_cond_t *, pthread_mutex_t *, const struct timespec *);
int old_cond_init(pthread_cond_t *, const pthread_condattr_t *);
int old_cond_destroy(pthread_cond_t *);
__asm__(".symver old_cond_timedwait, pthread_cond_timedwait@GLIBC_2.2.5");
__asm__(".symver old_cond_init, pthread_cond_init@GLIBC_2.2.5");
__asm__(".symver old_cond_destroy, pthread_cond_destroy@GLIBC_2.2.5");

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
	REQUIRE((uintptr_t)allocated > 4096 && old_cond_destroy(&condition) == 0);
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
	every_kind_of_lock_works(PTHREAD_PRIO_NONE);
	every_kind_of_lock_works(PTHREAD_PRIO_INHERIT);
	old_versions_stay_old();
	cancellation_unwinds(NULL);
	cancellation_unwinds(&condition);
	addresses_are_kept();
	return 0;
}
