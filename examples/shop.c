/* A small server, from which the manual's pictures are made. Two workers serve requests from a
 * cache, and the main thread saves it once while holding its lock. With -DSLOWER, parse() has more
 * to do, and render() less. */
#include <pthread.h>
#include <stdint.h>
#include <unistd.h>

#define TRACED __attribute__((noinline, disable_tail_calls, xray_always_instrument)) static

#ifdef SLOWER
enum {
	FIELDS = 7,
	ROWS = 3
};
#else
enum {
	FIELDS = 4,
	ROWS = 4
};
#endif

static pthread_mutex_t cache_lock = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local volatile uint64_t state = 1;

static void work(int steps)
{
	for (int i = 0; i < steps; i++)
		state = (state ^ state >> 29) * 0xbf58476d1ce4e5b9;
}

TRACED void read_field(void)
{
	work(20000);
}

TRACED void parse(void)
{
	for (int i = 0; i < FIELDS; i++)
		read_field();
}

TRACED void load_item(void)
{
	work(200000);
}

TRACED void look_up(int id)
{
	pthread_mutex_lock(&cache_lock);
	work(4000);
	pthread_mutex_unlock(&cache_lock);
	if (id % 5 == 0)
		load_item();
}

TRACED void format_row(void)
{
	work(25000);
}

TRACED void render(void)
{
	for (int i = 0; i < ROWS; i++)
		format_row();
}

TRACED void handle_request(int id)
{
	parse();
	look_up(id);
	render();
}

TRACED void *serve(void *unused)
{
	pthread_setname_np(pthread_self(), "worker");
	for (int id = 1; id <= 200; id++) {
		handle_request(id);
		usleep(200);
	}
	return unused;
}

TRACED void write_pages(void)
{
	usleep(10000);
}

TRACED void save_cache(void)
{
	pthread_mutex_lock(&cache_lock);
	for (int i = 0; i < 3; i++)
		write_pages();
	pthread_mutex_unlock(&cache_lock);
}

int main(void)
{
	pthread_t workers[2];

	for (int i = 0; i < 2; i++)
		if (pthread_create(&workers[i], NULL, serve, NULL) != 0)
			return 1;
	usleep(40000);
	save_cache();
	for (int i = 0; i < 2; i++)
		pthread_join(workers[i], NULL);
	return 0;
}
