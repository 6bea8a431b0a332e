/* commands.h: xrayctl's subcommands. argv[0] is the command's name; each returns an enum xr_exit.
 */
#ifndef XR_XRAYCTL_COMMANDS_H
#define XR_XRAYCTL_COMMANDS_H

/* Record and control */

/* Understand */

/* As llvm-xray */

#endif
