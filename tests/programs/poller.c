/* Obeys each line of its input, and then answers whether its import of poll() is redirected:
 *	request N	calls request(), which polls, N times
 *	nap		calls request(), which polls for 50 ms
 *	churn		starts threads that poll, lock, and load and unload the library argv[1] */
#include "program.h"

#include <dlfcn.h>
#include <link.h>
#include <poll.h>
#include <pthread.h>
#include <stdbool.h>
#include <string.h>

TRACED static void request(int timeout_ms)
{
	REQUIRE(poll(NULL, 0, timeout_ms) == 0);
}

/* glibc has relocated the addresses in the dynamic section. */
UNTRACED static uintptr_t dynamic(Elf64_Sxword tag)
{
	const Elf64_Dyn *entry = _DYNAMIC;

	while (entry->d_tag != tag)
		entry++;
	return entry->d_un.d_ptr;
}

UNTRACED static bool is_poll_redirected(void)
{
	const Elf64_Rela *relocation = (const Elf64_Rela *)dynamic(DT_JMPREL);
	const Elf64_Sym *symbols = (const Elf64_Sym *)dynamic(DT_SYMTAB);
	const char *names = (const char *)dynamic(DT_STRTAB);
	void **slot = (void **)dynamic(DT_PLTGOT) + 3; /* the first three are the linker's */
	Dl_info found;

	while (strcmp(names + symbols[ELF64_R_SYM(relocation++->r_info)].st_name, "poll") != 0)
		slot++;
	return dladdr(*slot, &found) && strstr(found.dli_fname, "libxraypreload");
}

static void *churn(void *library)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

	for (;;) {
		void *handle = library ? dlopen(library, RTLD_LAZY) : NULL;

		REQUIRE(!library || (dlsym(handle, "nap") && dlclose(handle) == 0));
		REQUIRE(pthread_mutex_lock(&lock) == 0);
		request(0);
		REQUIRE(pthread_mutex_unlock(&lock) == 0 && usleep(100) == 0);
	}
	return NULL;
}

UNTRACED int main(int argc, char **argv)
{
	pthread_t thread;
	char line[64];

	setlinebuf(stdout);
	while (fgets(line, sizeof(line), stdin)) {
		if (strncmp(line, "request ", strlen("request ")) == 0)
			for (long i = strtol(strchr(line, ' '), NULL, 10); i > 0; i--)
				request(0);
		if (strcmp(line, "nap\n") == 0)
			request(50);
		for (int i = 0; strcmp(line, "churn\n") == 0 && argc > 1 && i < 3; i++)
			REQUIRE(pthread_create(&thread, NULL, churn, i ? NULL : argv[1]) == 0);
		puts(is_poll_redirected() ? "yes" : "no");
	}
	_exit(0);
}
