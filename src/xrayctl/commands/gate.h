/* gate.h: the rules of `xrayctl diff --fail-if`, which turn a comparison into an exit status. */
#ifndef XR_XRAYCTL_COMMANDS_GATE_H
#define XR_XRAYCTL_COMMANDS_GATE_H

#include "analysis/verdict.h"
#include "export/html/diff.h"
#include "xrayctl/ui/json.h"

/* Parses [GLOB:][METRIC+]PERCENT into `rule`, whose metric is the default. Returns false after
 * printing a usage error. The caller frees rule->glob. */
bool xr_gate_parse_rule(const char *text, struct xr_rule *rule);

/* Applies an array of struct xr_rule. It says on stderr what broke them or could not be judged, and
 * adds the same sentences to `findings`, for g_free(). If `root` is not NULL, it gets the members
 * "failures", "undecided" and "more_runs". */
enum xr_gate_outcome xr_gate_check(const struct xr_comparison *comparison, const GArray *rules,
				   bool strict, json_object *root, GPtrArray *findings);

#endif
