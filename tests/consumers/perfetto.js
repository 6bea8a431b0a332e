// perfetto.js UI_FOLDER TRACE SQL...: opens the trace in Perfetto's UI, and prints what its trace
// processor answers to each query: one JSON array of rows a line.
'use strict';
const path = require('node:path');
const { withPage } = require('./browser');

const [ui, trace, ...queries] = process.argv.slice(2);

async function ask(sql) {
  const result = await [...window.globals.engines.values()][0].query(sql);
  const rows = [];
  for (const row = result.iter({}); row.valid(); row.next()) {
    rows.push(
      result
        .columns()
        .map((name) => row.get(name))
        .map((cell) => (typeof cell === 'bigint' ? Number(cell) : cell)),
    );
  }
  return rows;
}

withPage(
  async (page) => {
    await page.open(`${page.origin}/index.html#!/?url=${page.origin}/trace`);
    await page.until(() => window.globals?.state?.engine?.ready);
    for (const sql of queries) console.log(JSON.stringify(await page.run(ask, sql)));
    await page.run(() => document.querySelector('[title="Expand all"]')?.click());
    await page.screenshot(`perfetto-${path.basename(trace)}`);
  },
  (name) => (name === '/trace' ? trace : path.join(ui, name)),
);
