#include "tracee/refusal.h"

#include <glib.h>
#include <linux/capability.h>
#include <stdbool.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
	YAMA_RELATIONAL = 1,
	YAMA_ADMIN_ONLY = 2,
	YAMA_NO_ATTACH = 3,
};

struct capabilities {
	uint64_t effective;
	uint64_t permitted;
};

/* A pid of 0 is this process. */
static struct capabilities capabilities_of(uint32_t pid)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3, (int)pid };
	struct __user_cap_data_struct halves[2] = { 0 };

	syscall(SYS_capget, &header, halves);
	return (struct capabilities){ (uint64_t)halves[1].effective << 32 | halves[0].effective,
				      (uint64_t)halves[1].permitted << 32 | halves[0].permitted };
}

/* 0 if the kernel has no Yama. */
static int yama_scope(void)
{
	g_autofree char *text = NULL;

	return g_file_get_contents("/proc/sys/kernel/yama/ptrace_scope", &text, NULL, NULL)
		       ? (int)g_ascii_strtoll(text, NULL, 10)
		       : 0;
}

/* It follows the order of the kernel's checks. */
const char *xr_refusal_obstacle(uint32_t pid)
{
	g_autofree char *folder_path = g_strdup_printf("/proc/%u", pid);
	g_autofree char *memory_path = g_strdup_printf("/proc/%u/mem", pid);
	struct stat folder, memory;

	if (stat(folder_path, &folder) || stat(memory_path, &memory))
		return "/proc hides it";
	if (folder.st_uid != geteuid() || folder.st_gid != getegid())
		return "it runs as another user or group";
	/* The files of a process that is not dumpable belong to root, so root cannot tell. */
	if (memory.st_uid != folder.st_uid)
		return "it is not dumpable";
	if (capabilities_of(pid).permitted & ~capabilities_of(0).effective)
		return "it has capabilities that we lack";
	if (yama_scope() == YAMA_RELATIONAL)
		return "Yama's ptrace_scope is 1, so it admits only its ancestors and, if it has "
		       "the "
		       "library, the collector that was running when it started";
	if (yama_scope() == YAMA_ADMIN_ONLY)
		return "Yama's ptrace_scope is 2, which admits only root";
	return geteuid() ? "a security module may forbid it"
			 : "it may not be dumpable, or a security module may forbid it";
}

char *xr_refusal_explain(uint32_t pid)
{
	if (yama_scope() == YAMA_NO_ATTACH)
		return g_strdup("Yama's ptrace_scope is 3, which refuses root too, until a reboot; "
				"a program that starts with start=on is still traced");
	if (capabilities_of(0).effective >> CAP_SYS_PTRACE & 1)
		return g_strdup("we have CAP_SYS_PTRACE, so a security module or a user namespace "
				"may be in the way; see the kernel's log");
	return g_strconcat(xr_refusal_obstacle(pid),
			   geteuid() ? "; run xrayctl through sudo"
				     : "; we are root, but lack CAP_SYS_PTRACE, as in a container "
				       "without --cap-add=SYS_PTRACE",
			   NULL);
}
