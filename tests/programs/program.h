/* program.h: shared by the programs that the end-to-end tests trace. Each program checks its own
 * results and exits 0 only if they are right. */
#ifndef XR_TESTS_PROGRAM_H
#define XR_TESTS_PROGRAM_H

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

/* Every call in the source is a call in the trace. */
#define TRACED __attribute__((noinline, xray_always_instrument))
#define UNTRACED __attribute__((xray_never_instrument))

/* Keeps a call, or the work before it, from being optimised away or turned into a jump. */
#define KEEP() __asm__ volatile("" ::: "memory")

/* What a spinning thread does between two looks. */
#ifdef __x86_64__
#define SPIN() __builtin_ia32_pause()
#else
#define SPIN() __asm__ volatile("yield")
#endif

/* Goes before a `return` whose call must be a jump. GCC has no such attribute before version 15,
 * but makes the jump anyway when it optimises. */
#ifdef __clang__
#define MUST_TAIL __attribute__((musttail))
#else
#define MUST_TAIL
#endif

#define REQUIRE(condition)                                                                         \
	do {                                                                                       \
		if (!(condition)) {                                                                \
			fprintf(stderr, "%s:%d: not true: %s (%m)\n", __FILE__, __LINE__,          \
				#condition);                                                       \
			abort();                                                                   \
		}                                                                                  \
	} while (0)

UNTRACED static inline void await_success(pid_t child)
{
	int status;

	REQUIRE(child > 0 && waitpid(child, &status, 0) == child && status == 0);
}

#endif
