// walk.js: goes by keyboard from the table to a function, to its slowest call, and to the threads
// around that. It compares each figure and sentence on the way with what the commands give.
'use strict';
const assert = require('node:assert/strict');
const { answer, xrayctl } = require('./user');

const squeeze = (text) => text.trim().replace(/\s+/g, ' ');
const linesOf = (text) => text.split('\n');

// JSON has odd names as they are, and the page has them escaped, as the text output does.
const plain = (name) => (/^[ -[\]-~]*$/.test(name) ? name : 'odd');

async function checkTable(user, trace) {
  const report = answer('report', '--sort', 'self', ...trace);
  const [table, rest] = xrayctl('report', '--sort', 'self', ...trace).split(/\n\n(.*)/s);
  const [summary, notes = ''] = rest.trim().split('\n\n');
  while (await user.text('.more')) await user.choose('.more');
  const rows = await user.rows('main');
  const titles = Object.keys(rows[0].texts).slice(1, -1);
  const exact = titles.filter((title) => title !== 'self%');
  assert.deepEqual(
    rows.map((row) => [plain(row.name), ...exact.map((title) => row.values[title])]),
    report.functions.map((fn) => [plain(fn.label), ...exact.map((title) => fn[`${title}_ns`] ?? fn[title])]),
  );
  assert.deepEqual(
    [
      [...titles, 'function'],
      ...rows.map((row) => [...titles.map((title) => row.texts[title]), row.name, row.remarks]),
    ].map((cells) => squeeze(cells.join(' '))),
    linesOf(table).map(squeeze),
  );
  assert((await user.text('#summary')).endsWith(linesOf(summary).join(' ')));
  assert.deepEqual(
    (await user.texts('#notes li')).map((note) => `note: ${note}`),
    notes ? linesOf(notes) : [],
  );
  return report;
}

async function checkFunction(user, fn, slowest) {
  const sum = (rows, title) => rows.reduce((total, row) => total + row.values[title], 0);
  assert.deepEqual(await user.wholeTexts('h2:focus'), [fn.label]);
  assert.equal(sum(await user.rows('#callers'), 'calls'), fn.calls);
  assert.equal(sum(await user.rows('#durations'), 'calls'), fn.timed_calls);
  if (fn.line) assert.match(await user.text('#source'), new RegExp(`:${fn.line} in `));
  if (fn.timed_calls)
    assert((await user.texts('.histogram .x')).length > 1 && (await user.text('.histogram .y')), 'it has axes');
  assert.deepEqual(
    (await user.rows('#slowest')).map(({ values }) => [values.duration, values.start]),
    slowest.map((call) => [call.duration_ns, call.start_ns]),
  );
}

async function checkCall(user, call, text) {
  const [heading, where, ...sentences] = linesOf(text.split('\n\n')[1]).map(squeeze);
  assert.equal(`#1 ${await user.text('#headline')}`, heading);
  assert.equal(await user.text('#where'), where);
  assert.deepEqual((await user.wholeTexts('#sentences li')).map(squeeze), sentences);
  const rows = await user.rows('#tree');
  const isCut = (await user.text('#tree .hint')).includes('did not fit');
  assert.deepEqual(
    rows.map(({ name, values, isBlamed }) => [
      plain(name),
      values.calls,
      values.total,
      values.typical,
      values.self ?? values.rest,
      isBlamed,
    ]),
    call.tree
      .filter((line, place) => !isCut || place < 300 || line.blamed)
      .map((line) => [
        plain(line.label ?? '(shorter calls)'),
        line.calls,
        line.total_ns,
        line.typical_ns,
        line.self_ns,
        line.blamed,
      ]),
  );
  assert((await user.text('#timeline .thread')).startsWith(where.replace(/.*? in /, '')), 'its thread is the first');
  return heading.match(/[\d.]+ [num]?s/)[0];
}

async function checkTimeline(user, duration) {
  await user.tabTo('#timeline');
  const first = await user.box();
  assert(first.label.includes(`: ${duration}, from +0 ns`), first.label);
  await user.follow('-');
  const wider = await user.box();
  assert(wider.share < first.share, 'the key zooms out');
  await user.reload();
  assert.deepEqual(await user.box(), wider, 'reloading keeps the zoom');
  await user.tabTo('#timeline');
  await user.page.press('ArrowUp');
  assert.notEqual((await user.box()).label, first.label);
}

// `trace` is a list of xrayctl's inputs and selectors. It ends on the view of the function.
exports.walk = async (user, file, name, trace) => {
  const slowest = ['slowest', name, '-n', '5', ...trace];
  const calls = answer(...slowest).slowest;
  xrayctl('export', '-o', file, ...trace);
  await user.open(file);
  const fn = (await checkTable(user, trace)).functions.find((one) => one.name === calls[0].name);

  await user.search(fn.label);
  await user.page.press('Enter');
  for (const row of await user.rows('main')) {
    if (row.name === fn.label) break;
    await user.page.press('ArrowDown');
  }
  await user.follow();
  await checkFunction(user, fn, calls);
  await user.choose('a', 'Open #1');
  await checkTimeline(user, await checkCall(user, calls[0], xrayctl(...slowest)));
  await user.back();
  assert.equal(await user.focused(), 'Open #1', 'Back returns to the link');
};
