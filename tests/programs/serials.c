/* serials FILE: emits numbered events, and calls between them, until it is killed or gets SIGTERM.
 * FILE always holds two 64-bit numbers: the serials and the events that are certainly out. */
#include "program.h"

#include <fcntl.h>
#include <sys/mman.h>

static volatile sig_atomic_t stopping;
static char text[32];

TRACED void work(void)
{
	KEEP();
}

TRACED void emit(void)
{
	__xray_customevent(text, sizeof(text));
}

UNTRACED static void stop(int number)
{
	stopping = number;
}

UNTRACED int main(int argc, char **argv)
{
	signal(SIGTERM, stop);

	int file = open(argv[argc - 1], O_RDWR | O_CREAT, 0600);
	struct {
		long serials, events;
	} volatile *done;

	REQUIRE(ftruncate(file, sizeof(*done)) == 0);
	done = mmap(NULL, sizeof(*done), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
	REQUIRE(done != MAP_FAILED);
	while (!stopping) {
		snprintf(text, sizeof(text), "<serial %ld>", done->serials);
		emit();
		done->events += 3;
		done->serials++;
		for (int i = 0; i < 50; i++) {
			work();
			done->events += 2;
		}
		if (done->serials % 20 == 0)
			usleep(1000);
	}
	return 0;
}
