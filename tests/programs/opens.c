/* opens HOW LIBRARY: opens the library, which has the function one(), and obeys each line
 * of its input. HOW is plain, deepbind or namespace. A number calls one() that often. */
#include "program.h"

#include <dlfcn.h>
#include <string.h>

UNTRACED static void *open_library(const char *how, const char *path)
{
	if (strcmp(how, "namespace") == 0)
		return dlmopen(LM_ID_NEWLM, path, RTLD_LAZY);
	return dlopen(path, RTLD_LAZY | (strcmp(how, "deepbind") ? RTLD_GLOBAL : RTLD_DEEPBIND));
}

UNTRACED static void call(void *library, long count)
{
	long (*one)(long) = (long (*)(long))dlsym(library, "one");

	for (long i = 0; i < count; i++)
		REQUIRE(one(i) == i + 1);
}

/* The tracer redirects these calls, and must not change what they do. */
UNTRACED static void check_lookups(void *library)
{
	REQUIRE(!dlsym(library, "absent") && strstr(dlerror(), "absent"));
	REQUIRE(dlsym(RTLD_NEXT, "puts") == dlsym(RTLD_DEFAULT, "puts") && !dlerror());
	/* Only the tracer defines this, and it comes after us. */
	REQUIRE(dlsym(RTLD_NEXT, "xrayd_v1_pause"));
}

UNTRACED int main(int argc, char **argv)
{
	void *library = NULL;

	REQUIRE(argc == 3);
	for (char line[32]; scanf("%31s", line) == 1; fflush(stdout)) {
		if (strcmp(line, "open") == 0)
			REQUIRE((library = open_library(argv[1], argv[2])));
		else if (strcmp(line, "close") == 0)
			REQUIRE(library && dlclose(library) == 0);
		else if (strcmp(line, "close-another") == 0)
			REQUIRE(dlclose(dlopen("libm.so.6", RTLD_NOW)) == 0);
		else if (strcmp(line, "check") == 0)
			check_lookups(library);
		else if (strcmp(line, "global") == 0)
			call(RTLD_DEFAULT, 5);
		else if (strcmp(line, "die") == 0)
			raise(SIGKILL);
		else
			call(library, atol(line));
		puts("done");
	}
	return 0;
}
