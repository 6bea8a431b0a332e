/* switch_cycles PID COUNT: switches a process on and off that many times, with the request that
 * xrayctl makes. Under emulation, starting xrayctl takes far longer than the switch. */
#include "tracee/client.h"

#include <stdio.h>
#include <stdlib.h>

int main(int count, char **arguments)
{
	g_autoptr(GError) error = NULL;
	struct xr_client client;
	long switches = 0;

	if (count != 3)
		return 2;

	uint32_t pid = (uint32_t)strtoul(arguments[1], NULL, 10);
	long cycles = strtol(arguments[2], NULL, 10);
	int dir_fd = xr_directory_open(&error);
	bool failed = dir_fd < 0 || xr_client_find(&client, dir_fd, pid, &error) ||
		      xr_client_lock(&client, &error);

	for (; !failed && switches < 2 * cycles; switches += !failed) {
		g_autofree char *answer = NULL;

		failed = xr_client_request(&client, switches % 2 ? 0 : XR_REQUEST_ON, "", 0,
					   &answer, &error);
		fputs(answer ? answer : "", stderr);
	}
	printf("%ld cycles\n", switches / 2);
	if (error)
		fprintf(stderr, "%s\n", error->message);
	return failed;
}
