/* main.c: xrayd-as, which GCC runs in place of the assembler when it is given xrayd-gcc.specs.
 * It puts sleds into the compiler's output (rewrite.h), and passes the result to the assembler that
 * GCC would have run. xrayd-gcc(7) is its manual.
 *
 *	xrayd-as [GCC's -B FLAGS] -- INPUT [ASSEMBLER FLAGS]
 *
 * Its own flags are among the assembler's, because GCC hands only those on to the compilations
 * that link-time optimization starts. */
#include "common/units.h"
#include "gcc_sleds/assembly.h"
#include "gcc_sleds/attr_list.h"
#include "gcc_sleds/rewrite.h"
#include "util/errors.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define THRESHOLD_FLAG "--xray-instruction-threshold="
#define ATTR_LIST_FLAG "--xray-attr-list="

enum {
	EXIT_USAGE = 2
};

/* Applies our own flags to `rules`, and appends the others to `command`. */
static int read_flags(char **flags, struct xr_sled_rules *rules, GPtrArray *command, GError **error)
{
	for (; *flags; flags++) {
		const char *flag = *flags;

		if (g_str_has_prefix(flag, THRESHOLD_FLAG)) {
			if (xr_parse_count(flag + strlen(THRESHOLD_FLAG), &rules->threshold))
				return xr_fail(error, EINVAL, "%s: expected a whole number", flag);
		} else if (g_str_has_prefix(flag, ATTR_LIST_FLAG)) {
			if (xr_attr_list_read(rules->attr_list, flag + strlen(ATTR_LIST_FLAG),
					      error))
				return -EINVAL;
		} else if (g_str_has_prefix(flag, "--xray-")) {
			return xr_fail(error, EINVAL,
				       "unknown flag %s; there are " THRESHOLD_FLAG
				       "N and " ATTR_LIST_FLAG "FILE",
				       flag);
		} else {
			g_ptr_array_add(command, *flags);
		}
	}
	return 0;
}

/* Asks the GCC that runs us, which may have an assembler of its own. Returns NULL on failure. */
static char *find_assembler(char **search_flags, int count, GError **error)
{
	g_autoptr(GPtrArray) command = g_ptr_array_new();
	g_autofree char *path = NULL;
	int status;

	g_ptr_array_add(command, getenv("COLLECT_GCC"));
	for (int i = 0; i < count; i++)
		g_ptr_array_add(command, search_flags[i]);
	g_ptr_array_add(command, (void *)"-print-prog-name=as");
	g_ptr_array_add(command, NULL);
	if (g_spawn_sync(NULL, (char **)command->pdata, NULL,
			 G_SPAWN_SEARCH_PATH | G_SPAWN_LEAVE_DESCRIPTORS_OPEN, NULL, NULL, &path,
			 NULL, &status, error) &&
	    (status == 0 ||
	     !xr_fail(error, EIO, "%s cannot name its assembler", (char *)command->pdata[0])))
		return g_strchomp(g_steal_pointer(&path));
	return NULL;
}

/* Rewrites the file `input`, which is "-" under `gcc -pipe`, and makes the result our stdin. */
static int rewrite_to_stdin(const char *input, const struct xr_sled_rules *rules, GError **error)
{
	g_autoptr(GIOChannel) channel = strcmp(input, "-") == 0
						? g_io_channel_unix_new(STDIN_FILENO)
						: g_io_channel_new_file(input, "r", error);
	g_autofree char *text = NULL;
	size_t size_bytes;

	if (!channel || g_io_channel_set_encoding(channel, NULL, error) != G_IO_STATUS_NORMAL ||
	    g_io_channel_read_to_end(channel, &text, &size_bytes, error) != G_IO_STATUS_NORMAL) {
		g_prefix_error(error, "cannot read %s: ", input);
		return -EIO;
	}
	g_clear_pointer(&channel, g_io_channel_unref);

	g_autoptr(GArray) lines = xr_asm_parse(text, size_bytes);
	int fd = memfd_create("assembly", 0);
	FILE *stream = fd < 0 ? NULL : fdopen(fd, "w");

	if (!stream)
		return xr_fail_errno(error, "cannot make a temporary file");
	xr_rewrite_marks(lines, rules);
	xr_asm_write(lines, stream);
	if (fflush(stream) || ferror(stream) || lseek(fd, 0, SEEK_SET) ||
	    dup2(fd, STDIN_FILENO) < 0)
		return xr_fail_errno(error, "cannot write a temporary file");
	return 0;
}

/* `argv[separator]` is "--". Returns only on failure. */
static void assemble(char **argv, int separator, GError **error)
{
	g_autoptr(GArray) attr_list = xr_attr_list_new();
	g_autoptr(GPtrArray) command = g_ptr_array_new();
	g_autofree char *assembler = find_assembler(argv + 1, separator - 1, error);
	struct xr_sled_rules rules = { attr_list, 0 };

	g_ptr_array_add(command, assembler);
	if (!assembler || read_flags(argv + separator + 2, &rules, command, error) ||
	    rewrite_to_stdin(argv[separator + 1], &rules, error))
		return;
	g_ptr_array_add(command, (void *)"-");
	g_ptr_array_add(command, NULL);
	execvp(assembler, (char **)command->pdata);
	xr_fail_errno(error, "cannot run the assembler %s", assembler);
}

int main(int argc, char **argv)
{
	g_autoptr(GError) error = NULL;
	int separator = 1;

	g_set_prgname("xrayd-as");
	while (separator < argc && strcmp(argv[separator], "--") != 0)
		separator++;
	if (separator + 1 >= argc || !getenv("COLLECT_GCC")) {
		xr_log("only GCC runs this program; see xrayd-gcc(7)");
		return EXIT_USAGE;
	}
	assemble(argv, separator, &error);
	xr_log("%s", error->message);
	return EXIT_FAILURE;
}
