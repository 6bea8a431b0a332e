// report.js FILE: uses the HTML report of tests/programs/service.c as a person would. It prints the
// function table's names and calls as JSON.
'use strict';
const assert = require('assert');
const { pathToFileURL } = require('url');
const { withPage } = require('./browser');

const url = pathToFileURL(process.argv[2]).href;
const texts = (css) => [...document.querySelectorAll(css)].map((found) => found.textContent);
const shareOf = (name) => [...document.querySelectorAll('#flame div')]
  .find((box) => box.title.startsWith(`${name}:`)).offsetWidth / document.getElementById('flame').offsetWidth;
const NAMES = '#functions .row .name';

withPage(async (page) => {
  await page.open(url);
  await page.screenshot('report');
  const names = await page.run(texts, NAMES);
  const calls = await page.run(texts, '#functions .row .calls');

  assert(await page.run(shareOf, 'reload') < 0.9);
  await page.click('#flame div', 'look_up');
  assert(await page.run(shareOf, 'reload') > 0.9, 'a click zooms');
  await page.click('#reset', '');
  assert(await page.run(shareOf, 'reload') < 0.9, 'the button zooms out');

  await page.click('th button', 'calls');
  assert.equal((await page.run(texts, NAMES))[0], 'descend');
  await page.click('th button', 'function');
  assert.deepEqual(await page.run(texts, NAMES), [...names].sort());
  await page.click('th button', 'function');
  assert.deepEqual(await page.run(texts, NAMES), [...names].sort().reverse());

  await page.click('#search', '');
  await page.send('Input.insertText', { text: 'HAND' });
  assert.deepEqual(await page.run(texts, NAMES), ['handle']);
  assert.deepEqual(await page.run(texts, '#flame .match'), ['handle']);
  assert.match((await page.run(texts, '#slowest td'))[1], /^\d{3} ms$|^\d\.\d+ s$/);
  await page.click(NAMES, 'handle');
  const bars = await page.run(() => [...document.querySelectorAll('.large i')].map((bar) => bar.title));
  assert.equal(bars.reduce((sum, title) => sum + Number(title.match(/(\d+) calls/)[1]), 0), 400);
  await page.screenshot('report-search');

  assert.deepEqual(page.errors, []);
  assert.deepEqual(page.requests, [url]);
  console.log(JSON.stringify(names.map((name, i) => [name, Number(calls[i].replace(/,/g, ''))])));
});
