/* gate.h: the rules of `xrayctl diff --fail-if`, which turn a comparison into an exit status. */
#ifndef XR_XRAYCTL_COMMANDS_GATE_H
#define XR_XRAYCTL_COMMANDS_GATE_H

#include "analysis/verdict.h"
#include "xrayctl/ui/json.h"

/* Parses [GLOB:][METRIC+]PERCENT into `rule`, whose metric is the default. Returns false after
 * printing a usage error. The caller frees rule->glob. */
bool xr_gate_parse_rule(const char *text, struct xr_rule *rule);

/* Applies an array of struct xr_rule, says on stderr what broke them or could not be judged, and
 * returns an enum xr_exit. Only `strict` gives XR_EXIT_UNDECIDED. If `root` is not NULL, it gets
 * the members "failures", "undecided" and "more_runs". */
int xr_gate_check(const struct xr_comparison *comparison, const GArray *rules, bool strict,
		  json_object *root);

#endif
