bashcompletiondir = $(datadir)/bash-completion/completions
dist_bashcompletion_DATA = share/completion/xrayctl

fleetdir = $(pkgdatadir)/fleet
dist_fleet_DATA = share/fleet/percentiles.duckdb.sql share/fleet/percentiles.spark.sql
