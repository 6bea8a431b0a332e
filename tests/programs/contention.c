/* Plays the scene that argv[1] names. Each has some quick calls of request(), and a slow one that
 * waits for a lock while another thread sleeps. It prints the tid of each holder. */
#include "program.h"

#include <poll.h>
#include <pthread.h>
#include <stdbool.h>
#include <string.h>

enum {
	HOLD_MS = 200,
	QUICK_REQUESTS = 8,
};

static pthread_mutex_t cache_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t table_lock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_cond_t job_done = PTHREAD_COND_INITIALIZER;
struct {
	long hits;
	struct {
		int size;
		pthread_mutex_t lock;
	} shards[4];
} cache;

static pthread_mutex_t *mutex = &cache_lock;
static const char *scene;
static _Atomic int main_tid, holders, slow_requests;
static bool is_done = true;
static _Atomic bool has_glanced;

UNTRACED static bool plays(const char *name)
{
	return strcmp(scene, name) == 0;
}

UNTRACED static bool has_readers(void)
{
	return plays("reader") || plays("latecomer");
}

/* Until the slow request has begun, and its thread is asleep. */
UNTRACED static void await_waiter(void)
{
	char path[64], text[256] = "";

	snprintf(path, sizeof(path), "/proc/self/task/%d/stat", main_tid);
	holders++;
	printf("%d\n", gettid());
	while (!strstr(text, ") S ")) {
		FILE *file = slow_requests ? fopen(path, "r") : NULL;

		REQUIRE(!file || (fgets(text, sizeof(text), file) && fclose(file) == 0));
	}
}

TRACED static void sync_disk(void)
{
	REQUIRE(usleep(HOLD_MS * 1000) == 0);
}

TRACED static void write_back(void)
{
	REQUIRE(pthread_mutex_lock(mutex) == 0);
	await_waiter();
	sync_disk();
	REQUIRE(pthread_mutex_unlock(mutex) == 0);
}

TRACED static void use_table(void)
{
	REQUIRE((has_readers() ? pthread_rwlock_rdlock(&table_lock)
			       : pthread_rwlock_wrlock(&table_lock)) == 0);
	await_waiter();
	sync_disk();
	while (plays("latecomer") && !has_glanced)
		usleep(1000);
	REQUIRE(pthread_rwlock_unlock(&table_lock) == 0);
}

TRACED static void run_job(void)
{
	is_done = false;
	await_waiter();
	sync_disk();
	REQUIRE(pthread_mutex_lock(mutex) == 0);
	is_done = true;
	REQUIRE(pthread_mutex_unlock(mutex) == 0 && pthread_cond_signal(&job_done) == 0);
}

/* A second reader, which unlocks soon. It takes the lock early, or after idling. */
TRACED static void *glance(void *unused)
{
	if (plays("latecomer")) {
		await_waiter();
		REQUIRE(poll(NULL, 0, 3 * HOLD_MS) == 0);
	}
	REQUIRE(pthread_rwlock_rdlock(&table_lock) == 0);
	if (!plays("latecomer")) {
		await_waiter();
		REQUIRE(usleep(1000) == 0);
	}
	REQUIRE(pthread_rwlock_unlock(&table_lock) == 0);
	has_glanced = true;
	return unused;
}

TRACED static void *background(void *unused)
{
	if (has_readers() || plays("writer"))
		use_table();
	else if (plays("condition"))
		run_job();
	else
		write_back();
	KEEP();
	return unused;
}

TRACED static void request(void)
{
	if (has_readers() || plays("writer")) {
		REQUIRE((plays("writer") ? pthread_rwlock_rdlock(&table_lock)
					 : pthread_rwlock_wrlock(&table_lock)) == 0);
		REQUIRE(pthread_rwlock_unlock(&table_lock) == 0);
		return;
	}
	REQUIRE(pthread_mutex_lock(mutex) == 0);
	while (!is_done)
		REQUIRE(pthread_cond_wait(&job_done, mutex) == 0);
	REQUIRE(pthread_mutex_unlock(mutex) == 0);
}

UNTRACED static void choose_mutex(void)
{
	pthread_mutexattr_t attributes;

	if (plays("member"))
		mutex = &cache.shards[2].lock;
	if (plays("heap"))
		REQUIRE((mutex = malloc(sizeof(pthread_mutex_t))));
	pthread_mutexattr_init(&attributes);
	if (plays("robust"))
		pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
	if (plays("recursive"))
		pthread_mutexattr_settype(&attributes, PTHREAD_MUTEX_RECURSIVE);
	if (plays("inheriting"))
		pthread_mutexattr_setprotocol(&attributes, PTHREAD_PRIO_INHERIT);
	REQUIRE(pthread_mutex_init(mutex, &attributes) == 0);
}

int main(int argc, char **argv)
{
	pthread_t threads[2];

	REQUIRE(argc == 2);
	scene = argv[1];
	main_tid = gettid();
	choose_mutex();

	int count = has_readers() ? 2 : 1;

	for (int i = 0; i < QUICK_REQUESTS; i++)
		request();
	for (int i = 0; i < count; i++) {
		REQUIRE(pthread_create(&threads[i], NULL, i ? glance : background, NULL) == 0);
		while (holders <= i)
			usleep(1000);
	}
	slow_requests++;
	request();
	for (int i = 0; i < count; i++)
		REQUIRE(pthread_join(threads[i], NULL) == 0);
	return 0;
}
