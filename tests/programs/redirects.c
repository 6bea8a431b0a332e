/* Is built with the library's imports.c, redirects its own imports to a stub that counts, and
 * checks that each call is counted once and still reaches the right function. */
#include "preload/loader/imports.h"
#include "preload/loader/text.h"

#include <assert.h>
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

void count_call(void);

#ifdef __x86_64__
/* Unlike the current version, the first one refuses to allocate its result. */
char *first_realpath(const char *path, char *resolved);
__asm__(".symver first_realpath, realpath@GLIBC_2.2.5");

__asm__(".text\n"
	"count_call:\n"
	"	mov 16(%r10), %rax\n"
	"	incl (%rax)\n"
	"	jmp *(%r10)\n");
#else
/* It has only one version here. */
#define first_realpath(path, resolved) realpath(getenv("NO_SUCH_VARIABLE"), resolved)

__asm__(".text\n"
	"count_call:\n"
	"	ldr x10, [x9, 16]; ldr w11, [x10]; add w11, w11, 1; str w11, [x10]\n"
	"	ldr x17, [x9]; br x17\n");
#endif

static volatile int getppid_calls;
static volatile int realpath_calls;

bool xr_text_is_loaded(uint64_t address)
{
	return address != 0;
}

static int redirect_executable(struct dl_phdr_info *info, size_t size, void *unused)
{
	const struct xr_image image = { info->dlpi_addr, info->dlpi_phdr, info->dlpi_phnum, "" };
	const struct xr_import_rule rules[] = {
		{ "getppid", count_call, (uintptr_t)&getppid_calls, true },
		{ "realpath", count_call, (uintptr_t)&realpath_calls, true },
	};

	(void)size;
	(void)unused;
	return xr_imports_redirect(&image, rules, 2) == 0 ? 1 : -1;
}

static __attribute__((noinline)) void call_each(pid_t parent)
{
	char *root = realpath("/", NULL);

	assert(root);
	free(root);
	assert(!first_realpath("/", NULL) && errno == EINVAL);
	assert(getppid() == parent);
}

int main(void)
{
	pid_t parent = getppid(); /* so this slot is bound, while realpath's may not be yet */

	for (int round = 1; round <= 3; round++) {
		assert(dl_iterate_phdr(redirect_executable, NULL) == 1);
		call_each(parent);
		assert(getppid_calls == round && realpath_calls == 2 * round);
	}
	return 0;
}
