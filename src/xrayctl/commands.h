/* commands.h: xrayctl's subcommands. argv[0] is the command's name; each returns an enum xr_exit.
 */
#ifndef XR_XRAYCTL_COMMANDS_H
#define XR_XRAYCTL_COMMANDS_H

/* Record and control */

/* Understand */
int xr_cmd_info(int argc, char **argv);
int xr_cmd_report(int argc, char **argv);

/* As llvm-xray */

#endif
