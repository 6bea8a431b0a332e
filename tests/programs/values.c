/* Functions with every kind of C parameter, for `args`. With an argument, it soon installs a
 * seccomp filter: "kill" is fatal for process_vm_readv(), and "allow" lets everything through. */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define KEPT __attribute__((noinline))

enum colour {
	BLACK = -1,
	RED = 1,
	GREEN = 200
};

struct point {
	int x;
	float y;
};

struct job {
	const char *path;
	struct job *next;
	struct point at;
	char tag[4];
	unsigned small : 3;
	int negative : 9;
	union {
		long number;
		double real;
	};
	const char *words[2];
};

static volatile double sink;

KEPT int scalars(signed char a, unsigned short b, long c, bool d, enum colour e, float f, double g)
{
	sink = a + b + (double)c + d + e + f + g;
	return a - 1;
}

KEPT long many(long a, long b, long c, long d, long e, long f, int g, const char *h)
{
	return a + b + c + d + e + f + g + *h;
}

KEPT struct point mirror(struct point p)
{
	return (struct point){ -p.x, -p.y };
}

KEPT const char *text(const char *s)
{
	sink = s != NULL;
	return s;
}

KEPT void run(int id, struct job *job)
{
	sink = id + (job != NULL);
}

KEPT void nap(int ms)
{
	if (ms)
		usleep((unsigned)ms * 1000);
	sink = ms;
}

static int install_filter(unsigned action)
{
	struct sock_filter steps[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_process_vm_readv, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, action),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog filter = { sizeof(steps) / sizeof(*steps), steps };

	return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
	       prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter);
}

static void pass_strings(void)
{
	size_t page = (size_t)getpagesize();
	char *pages =
		mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	mprotect(pages + page, page, PROT_NONE);
	memset(pages, 'x', page);
	text(NULL);
	text(pages + page);
	text((const char *)-8L);
	text(pages);
	text(pages + page - 3);
	pages[page - 1] = '\0';
	text(pages + page - 3);
	text(pages + page - 513);
	text("");
}

int main(int argc, char **argv)
{
	struct job last = { .path = "/b" };
	struct job first = { "/a", &last, { 3, 0.5F }, { 'a', 'b', 'c', 'd' },
			     5,	   -200,  { 77 },      { "one", "two" } };

	text("before");
	if (argc > 1 &&
	    install_filter(*argv[1] == 'k' ? SECCOMP_RET_KILL_PROCESS : SECCOMP_RET_ALLOW))
		return 77;
	sink = scalars(-5, 65535, -(1L << 40), true, GREEN, 0.25F, -1.5);
	sink = scalars(0, 0, 0, false, BLACK, 0, 0);
	sink = (double)many(1, 2, 3, 4, 5, 6, -7, "A");
	sink = mirror(first.at).x;
	run(7, &first);
	run(8, NULL);
	pass_strings();
	for (int i = 0; i < 100; i++)
		nap(i == 40 ? 300 : 0);
	puts("done");
	return 0;
}
