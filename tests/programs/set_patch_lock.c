/* set_patch_lock SEGMENT held|free|orphaned: stands in for another patcher, for as long as a test
 * likes.
 */
#include "common/segment.h"
#include "program.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>

UNTRACED int main(int argc, char **argv)
{
	REQUIRE(argc == 3);

	struct xr_header *header = mmap(NULL, sizeof(*header), PROT_READ | PROT_WRITE, MAP_SHARED,
					open(argv[1], O_RDWR), 0);

	REQUIRE(header != MAP_FAILED);
	if (strcmp(argv[2], "held") == 0)
		header->patcher = (uint32_t)getpid();
	else
		header->patcher = strcmp(argv[2], "orphaned") == 0 ? FUTEX_OWNER_DIED : 0;
	return 0;
}
