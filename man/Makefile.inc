dist_man_MANS += man/xrayctl.1 man/xrayctl-llvm.1 man/xray-trace.5 man/xrayctl-differences.7
