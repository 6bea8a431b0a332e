/* llvm.h: the command line that `xrayctl account`, `convert`, `extract`, `fdr-dump`, `graph`,
 * `graph-diff` and `stack` share. These commands replace those of LLVM's llvm-xray and accept its
 * flags. Their work is done in llvm_compat/. Each int that is returned is an enum xr_exit. */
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
	GError *error; /* for the next call of xr_llvm_check() */
};

/* GOptionEntry values: any flag, a boolean one, one with a value, and those that commands share. */
#define XR_LLVM_ENTRY(name, letter, flags, type, variable, help, value)                            \
	((GOptionEntry){ name, letter, flags, G_OPTION_ARG_##type, variable, help, value })
#define XR_LLVM_FLAG(name, letter, variable, help)                                                 \
	XR_LLVM_ENTRY(name, letter, 0, NONE, variable, help, NULL)
#define XR_LLVM_VALUE(name, letter, variable, help, value)                                         \
	XR_LLVM_ENTRY(name, letter, 0, FILENAME, variable, help, value)
#define XR_LLVM_OUTPUT(llvm)                                                                       \
	XR_LLVM_VALUE("output", 'o', &(llvm)->output_path, "Write here; - is stdout", "FILE")
#define XR_LLVM_LINKER_MAP(llvm)                                                                   \
	XR_LLVM_VALUE("linker-map", 0, &(llvm)->reading.linker_map_path,                           \
		      "With a stripped binary, the map file of GNU ld or lld", "FILE")
#define XR_LLVM_MAP(llvm)                                                                          \
	XR_LLVM_VALUE("instr_map", 'm', &(llvm)->reading.map_path,                                 \
		      "The binary or YAML map that names the functions", "FILE"),                  \
		XR_LLVM_LINKER_MAP(llvm)
#define XR_LLVM_KEEP_GOING(llvm)                                                                   \
	XR_LLVM_FLAG("keep-going", 'k', &(llvm)->keep_going, "Accepted; it always does")
#define XR_LLVM_DEDUCE(llvm)                                                                       \
	XR_LLVM_FLAG("deduce-sibling-calls", 'd', &(llvm)->deduce_sibling_calls,                   \
		     "Count a call with no exit as ending with its caller")

/* Like xr_cli_parse(), but accepts LLVM's spellings of `entries`: one dash or two before any name,
 * a value after '=' or a space, and =true or =false on a boolean flag. Sets llvm->inputs. */
bool xr_llvm_parse(struct xr_llvm *llvm, GOptionContext *context, const GOptionEntry *entries,
		   char **argv);

/* Opens the input logs and then the output. As in llvm-xray, times stay in counter ticks, and
 * functions are told apart by id. */
int xr_llvm_open(struct xr_llvm *llvm);

/* Takes the result of a pass that was given &llvm->error. Reports that error, or a selector that
 * matched nothing. */
int xr_llvm_check(struct xr_llvm *llvm, bool good);

/* Closes the output, prints what the trace lacks, frees everything, and returns the status. */
int xr_llvm_finish(struct xr_llvm *llvm, int status);

#endif
