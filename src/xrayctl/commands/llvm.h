/* llvm.h: what the commands that stand in for llvm-xray share. */
#ifndef XR_XRAYCTL_COMMANDS_LLVM_H
#define XR_XRAYCTL_COMMANDS_LLVM_H

#include "xrayctl/commands/reading.h"

struct xr_llvm {
	struct xr_reading reading;
	char *output_path;
	struct xr_output *out;
	gboolean keep_going;
	gboolean deduce_sibling_calls;
	GStrv inputs;
};

/* Entries for the flags that several commands have. */
#define XR_LLVM_FLAG(name, letter, variable, help)                                                 \
	{                                                                                          \
		name, letter, 0, G_OPTION_ARG_NONE, variable, help, NULL                           \
	}
#define XR_LLVM_VALUE(name, letter, variable, help, value)                                         \
	{                                                                                          \
		name, letter, 0, G_OPTION_ARG_FILENAME, variable, help, value                      \
	}
#define XR_LLVM_OUTPUT(llvm)                                                                       \
	XR_LLVM_VALUE("output", 'o', &(llvm)->output_path, "Write here; - is stdout", "FILE")
#define XR_LLVM_LINKER_MAP(llvm)                                                                   \
	XR_LLVM_VALUE("linker-map", 0, &(llvm)->reading.linker_map_path,                           \
		      "With a stripped binary, GNU ld's map file", "FILE")
#define XR_LLVM_MAP(llvm)                                                                          \
	XR_LLVM_VALUE("instr_map", 'm', &(llvm)->reading.map_path,                                 \
		      "The binary or YAML map that names the functions", "FILE"),                  \
		XR_LLVM_LINKER_MAP(llvm)
#define XR_LLVM_KEEP_GOING(llvm)                                                                   \
	XR_LLVM_FLAG("keep-going", 'k', &(llvm)->keep_going, "Accepted; it always does")
#define XR_LLVM_DEDUCE(llvm)                                                                       \
	XR_LLVM_FLAG("deduce-sibling-calls", 'd', &(llvm)->deduce_sibling_calls,                   \
		     "Count a call with no exit as ending with its caller")

/* As xr_cli_parse(), with LLVM's spellings of `entries`: one dash or two before any name, a value
 * after '=' or a space, and =true or =false on a switch. Sets llvm->inputs. */
bool xr_llvm_parse(struct xr_llvm *llvm, GOptionContext *context, const GOptionEntry *entries,
		   char **argv);

/* Opens the inputs, in ticks and by id, and then the output. */
int xr_llvm_open(struct xr_llvm *llvm);

/* Closes the output, says the trace's caveats, frees everything, and returns the status. */
int xr_llvm_finish(struct xr_llvm *llvm, int status);

/* The flags of a call whose duration llvm-xray would not count. */
static inline uint32_t xr_llvm_uncounted(bool deduce_sibling_calls)
{
	return XR_CALL_PARTIAL & ~(deduce_sibling_calls ? XR_CALL_UNWOUND : 0);
}

/* In the order of the columns of `account`. */
enum xr_llvm_stat {
	XR_STAT_NONE,
	XR_STAT_COUNT,
	XR_STAT_MIN,
	XR_STAT_MEDIAN,
	XR_STAT_90P,
	XR_STAT_99P,
	XR_STAT_MAX,
	XR_STAT_SUM,
	XR_STATS,
};

/* Times are in seconds, or in ticks if the trace gives no rate. */
void xr_llvm_stats(const struct xr_trace *trace, struct xr_histogram *durations,
		   double stats[XR_STATS]);

#endif
