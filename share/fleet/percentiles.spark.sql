-- Each function's latency across many hosts, from the files of `xrayctl export -f csv`:
--
--   spark-sql -d exports=hdfs:///traces -f percentiles.spark.sql
--
-- Percentiles are of the calls that were seen whole. approx_percentile keeps each executor's memory
-- bounded, and is within 0.01% of the rank. Totals count a recursion once, as `xrayctl report` does.
CREATE TEMPORARY VIEW calls (
  host STRING, process STRING, pid BIGINT, thread STRING, tid BIGINT, function STRING,
  start_ns BIGINT, duration_ns BIGINT, self_ns BIGINT, depth INT, recursive INT, entered INT,
  returned INT, args STRING, result STRING, annotations STRING, unavailable STRING, cut STRING
) USING csv OPTIONS (path '${exports}', header true, escape '"', mode 'FAILFAST');

SELECT function, hosts, calls, total_ns, self_ns,
       latency[0] AS p50_ns, latency[1] AS p90_ns, latency[2] AS p99_ns, max_ns, slowest_host
FROM (
  SELECT function,
         count(DISTINCT host) AS hosts,
         sum(entered) AS calls,
         sum(duration_ns * (1 - recursive)) AS total_ns,
         sum(self_ns) AS self_ns,
         approx_percentile(whole_ns, array(0.5, 0.9, 0.99), 10000) AS latency,
         max(whole_ns) AS max_ns,
         max_by(host, whole_ns) AS slowest_host
  FROM (SELECT *, CASE WHEN entered = 1 AND returned = 1 THEN duration_ns END AS whole_ns FROM calls)
  GROUP BY function
)
ORDER BY total_ns DESC, function;
