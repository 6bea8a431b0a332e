// pictures.js FOLDER REPORT FUNCTION DIFF: saves a picture of each view of two pages, for the manual.
'use strict';
const fs = require('node:fs');
const { withPage } = require('../browser');
const { User } = require('./user');

const [folder, report, name, diff] = process.argv.slice(2);
const WIDTH = 1050;

withPage(async (page) => {
  const user = new User(page);

  // It shows the page from the top of `from`, and at most down to the bottom of `to`.
  async function save(file, from, to, mostHeight) {
    await page.emulate(WIDTH, 900, 'light');
    const [y, bottom] = await page.run(
      (...ends) =>
        ends.map((css, i) => scrollY + document.querySelector(css).getBoundingClientRect()[i ? 'bottom' : 'top']),
      from,
      to,
    );
    const clip = { x: 0, y, width: WIDTH, height: Math.min(mostHeight, bottom + 2 - y), scale: 1 };
    const { data } = await page.send('Page.captureScreenshot', { clip, captureBeyondViewport: true });
    fs.writeFileSync(`${folder}/${file}.png`, data, 'base64');
  }

  await user.open(report);
  await save('functions', 'html', 'tbody tr:nth-child(6)', 600);
  await user.choose('#tabs a', 'Flame graph');
  await save('flame', 'nav', '#flame', 420);
  await user.choose('#tabs a', 'Slowest calls');
  await save('slowest', 'nav', 'tbody tr:nth-child(5)', 420);
  await user.choose('#tabs a', 'Functions');
  await user.search(name);
  await page.press('Enter');
  await user.follow();
  await save('function', 'h2', 'main', 1000);
  await user.choose('a', 'Open #1');
  await save('call', 'h2', '#timeline', 1100);
  await user.open(diff);
  await save('diff', 'html', 'tbody', 420);
  await user.choose('#tabs a', 'Flame graph');
  await save('diff-flame', 'nav', '#flame', 420);
});
