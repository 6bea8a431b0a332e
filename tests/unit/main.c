/* Runs every suite that XR_SUITE added, each test in a process of its own, and prints TAP. */
#include "suite.h"

#include <stdlib.h>

enum {
	TIMEOUT_S = 60
};

static SRunner *runner;

void xr_suite_add(const char *name, const TTest *const *tests)
{
	Suite *suite = suite_create(name);
	TCase *tcase = tcase_create(name);

	tcase_set_timeout(tcase, TIMEOUT_S);
	for (; *tests; tests++)
		tcase_add_test(tcase, *tests);
	suite_add_tcase(suite, tcase);
	if (!runner)
		runner = srunner_create(NULL);
	srunner_add_suite(runner, suite);
}

int main(void)
{
	srunner_set_tap(runner, "-");
	srunner_run_all(runner, CK_SILENT);

	int failed = srunner_ntests_failed(runner);

	srunner_free(runner);
	return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
