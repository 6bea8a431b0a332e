dist_man_MANS += man/xrayctl.1 man/xrayctl-llvm.1 man/xray-trace.5 man/xrayctl-differences.7
dist_man_MANS += man/libxraypreload.7 man/xrayctl-on.1 man/xrayctl-record.1 man/xrayd.8
dist_man_MANS += man/xrayd.3 man/xrayd-llvm-api.7
dist_man_MANS += man/xrayctl-tree.1 man/xrayctl-calls.1 man/xrayctl-diff.1 man/xrayctl-export.1
dist_man_MANS += man/xrayctl-browse.1
dist_man_MANS += man/xrayd-gcc.7 man/xrayd-names.7
dist_man_MANS += man/xrayd-waits.7 man/xrayd-scheduler.7
dist_man_MANS += man/xrayd-values.7
