-- Each function's latency across many hosts, from the files of `xrayctl export -f csv`:
--
--   EXPORTS='traces/*.csv.gz' duckdb < percentiles.duckdb.sql
--
-- Percentiles are exact, and of the calls that were seen whole. Totals count a recursion once, as
-- `xrayctl report` does.
CREATE TEMPORARY VIEW calls AS
FROM read_csv(getenv('EXPORTS'), header = true, delim = ',', quote = '"', escape = '"',
              types = {host: VARCHAR, process: VARCHAR, thread: VARCHAR, function: VARCHAR,
                       duration_ns: BIGINT, self_ns: BIGINT, recursive: INT, entered: INT,
                       returned: INT});

SELECT function, hosts, calls, total_ns, self_ns,
       latency[1] AS p50_ns, latency[2] AS p90_ns, latency[3] AS p99_ns, max_ns, slowest_host
FROM (
  SELECT function,
         count(DISTINCT host) AS hosts,
         sum(entered) AS calls,
         sum(duration_ns * (1 - recursive)) AS total_ns,
         sum(self_ns) AS self_ns,
         quantile_disc(whole_ns, [0.5, 0.9, 0.99]) AS latency,
         max(whole_ns) AS max_ns,
         max_by(host, whole_ns) AS slowest_host
  FROM (SELECT *, CASE WHEN entered = 1 AND returned = 1 THEN duration_ns END AS whole_ns FROM calls)
  GROUP BY function
)
ORDER BY total_ns DESC, function;
