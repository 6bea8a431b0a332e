/* commands.h: the entry points of xrayctl's subcommands, which the table in main.c lists. argv[0]
 * is the subcommand's name, and each returns an enum xr_exit. */
#ifndef XR_XRAYCTL_COMMANDS_COMMANDS_H
#define XR_XRAYCTL_COMMANDS_COMMANDS_H

/* Record and control */
int xr_cmd_record(int argc, char **argv);
int xr_cmd_ps(int argc, char **argv);
int xr_cmd_on(int argc, char **argv);
int xr_cmd_off(int argc, char **argv);
int xr_cmd_flush(int argc, char **argv);
int xr_cmd_top(int argc, char **argv);

/* Understand */
int xr_cmd_info(int argc, char **argv);
int xr_cmd_browse(int argc, char **argv);
int xr_cmd_report(int argc, char **argv);
int xr_cmd_tree(int argc, char **argv);
int xr_cmd_slowest(int argc, char **argv);
int xr_cmd_calls(int argc, char **argv);
int xr_cmd_locks(int argc, char **argv);
int xr_cmd_last(int argc, char **argv);
int xr_cmd_frames(int argc, char **argv);
int xr_cmd_diff(int argc, char **argv);
int xr_cmd_export(int argc, char **argv);

/* As llvm-xray */
int xr_cmd_extract(int argc, char **argv);
int xr_cmd_convert(int argc, char **argv);
int xr_cmd_account(int argc, char **argv);
int xr_cmd_stack(int argc, char **argv);
int xr_cmd_graph(int argc, char **argv);
int xr_cmd_graph_diff(int argc, char **argv);
int xr_cmd_fdr_dump(int argc, char **argv);

#endif
