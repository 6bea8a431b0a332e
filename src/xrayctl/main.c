/* main.c: xrayctl's entry point. It looks the subcommand up in a table, which is also the help. */
#include "xrayctl/commands/commands.h"
#include "xrayctl/ui/cli.h"

#include "symbols/names.h"

#include <errno.h>
#include <locale.h>
#include <stdio.h>
#include <string.h>

/* A row with no function is a heading. */
static const struct command {
	const char *name;
	int (*run)(int argc, char **argv);
	const char *summary;
} commands[] = {
	{ "Record", NULL, NULL },
	{ "record", xr_cmd_record, "Trace a command with its children, or a running process" },

	{ "Control", NULL, NULL },
	{ "ps", xr_cmd_ps, "List the traced processes" },
	{ "on", xr_cmd_on, "Switch tracing on in a running process" },
	{ "off", xr_cmd_off, "Switch it off" },
	{ "flush", xr_cmd_flush, "Write what is in memory to disk now" },
	{ "top", xr_cmd_top, "A live table of a process's busiest functions" },

	{ "Understand", NULL, NULL },
	{ "info", xr_cmd_info, "What a trace holds, and what it lacks" },
	{ "browse", xr_cmd_browse, "Explore functions, slow calls and threads in the terminal" },
	{ "report", xr_cmd_report, "Calls, time and latency of each function" },
	{ "tree", xr_cmd_tree, "Calls in the order of time, or merged by stack" },
	{ "slowest", xr_cmd_slowest, "A function's slowest calls, and what made them slow" },
	{ "calls", xr_cmd_calls, "Each call of a function with its values, or latency by value" },
	{ "locks", xr_cmd_locks, "The locks that threads waited for, and who held them" },
	{ "last", xr_cmd_last, "Open and final calls, for a crash or a hang" },
	{ "frames", xr_cmd_frames, "The slowest frames, and their calls" },
	{ "diff", xr_cmd_diff, "How each function changed, beyond the noise" },
	{ "export", xr_cmd_export, "For Perfetto, pprof, flame graphs, a browser or SQL" },

	{ "As llvm-xray, with its flags", NULL, NULL },
	{ "extract", xr_cmd_extract, "A binary's instrumentation map, as YAML" },
	{ "convert", xr_cmd_convert, "A log as raw, yaml, trace_event or fdr" },
	{ "account", xr_cmd_account, "Latencies of each function" },
	{ "stack", xr_cmd_stack, "The heaviest stacks, or all for a flame graph" },
	{ "graph", xr_cmd_graph, "The call graph, in DOT" },
	{ "graph-diff", xr_cmd_graph_diff, "How the call graph changed, in DOT" },
	{ "fdr-dump", xr_cmd_fdr_dump, "An FDR log, record by record" },
};

static void print_help(FILE *out)
{
	fputs("Usage: xrayctl COMMAND [OPTION...] [ARGUMENT...]\n"
	      "Record, control and read function traces.\n",
	      out);
	for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
		if (commands[i].run)
			fprintf(out, "  %-12s%s\n", commands[i].name, commands[i].summary);
		else
			fprintf(out, "\n%s:\n", commands[i].name);
	fputs("\nOptions:\n"
	      "  -h, --help  Show this list; after a command, its options\n"
	      "  --version   Show the version\n",
	      out);
}

static int run(int argc, char **argv)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new();

	for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
		if (!commands[i].run)
			continue;
		if (strcmp(argv[0], commands[i].name) == 0) {
			g_autofree char *program = g_strconcat("xrayctl ", argv[0], NULL);

			g_set_prgname(program);
			return commands[i].run(argc, argv);
		}
		g_ptr_array_add(names, (char *)commands[i].name);
	}

	g_autofree char *near = xr_name_suggest(argv[0], names);

	if (near)
		return xr_cli_usage("no command is named '%s'; did you mean %s?", argv[0], near);
	return xr_cli_usage("no command is named '%s'", argv[0]);
}

static int dispatch(int argc, char **argv)
{
	if (argc == 0) {
		print_help(stderr);
		return XR_EXIT_USAGE;
	}
	if (strcmp(argv[0], "help") == 0 && argc > 1)
		return run(2, (char *[]){ argv[1], (char *)"--help", NULL });
	if (g_strv_contains((const char *[]){ "help", "--help", "-help", "-h", NULL }, argv[0])) {
		print_help(stdout);
		return XR_EXIT_OK;
	}
	if (g_strv_contains((const char *[]){ "--version", "-version", NULL }, argv[0])) {
		puts("xrayctl " PACKAGE_VERSION);
		return XR_EXIT_OK;
	}
	return run(argc, argv);
}

int main(int argc, char **argv)
{
	/* Only the character set: numbers are printed one way everywhere. */
	setlocale(LC_CTYPE, "");

	int status = dispatch(argc - 1, argv + 1);

	if ((fflush(stdout) != 0 || ferror(stdout)) && status == XR_EXIT_OK)
		return xr_cli_fail("cannot write the output: %s", g_strerror(errno));
	return status;
}
