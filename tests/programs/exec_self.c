/* Replaces itself with execv while records are buffered; the pid stays and no exit handler runs.
 * Extra flags: none. Counts are summed over both images.
 * Right result: exit 0, stdout "ok exec_self", 100 calls of before_exec, 200 calls of after_exec.
 */
#include <stdio.h>
#include <unistd.h>

static volatile int total;

__attribute__((noinline)) void before_exec(void)
{
	total = total + 1;
}
__attribute__((noinline)) void after_exec(void)
{
	total = total + 2;
}

int main(int argc, char **argv)
{
	if (argc == 1) {
		char again[] = "again";
		char *args[] = { argv[0], again, NULL };
		for (int i = 0; i < 100; i++)
			before_exec();
		execv(argv[0], args);
		return 2;
	}
	for (int i = 0; i < 200; i++)
		after_exec();
	if (total != 400)
		return puts("FAIL total"), 1;
	puts("ok exec_self");
	return 0;
}
