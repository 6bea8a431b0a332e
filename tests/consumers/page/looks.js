// looks.js: checks a view with axe, in light and dark, and that it fits wide and narrow windows.
'use strict';
const assert = require('node:assert/strict');
const fs = require('node:fs');

const WINDOWS = [
  [375, 'dark'],
  [768, 'light'],
  [1024, 'dark'],
  [1280, 'light'],
];

function measure() {
  const { clientWidth, scrollWidth, scrollHeight } = document.documentElement;
  const cells = [...document.querySelectorAll('td, dd, button, input')].filter((cell) => cell.checkVisibility());
  const isOutside = (cell) =>
    cell.getBoundingClientRect().right > clientWidth || cell.scrollWidth > cell.clientWidth + 1;
  const names = [...document.querySelectorAll('td:first-child:has(.symbol)')];
  const isBroken = (cell) => {
    const range = document.createRange();
    range.selectNodeContents(cell);
    return /^[+-]?[\d.]+%$/.test(cell.textContent) && range.getClientRects().length > 1;
  };
  return {
    brokenNumbers: cells.filter(isBroken).map((cell) => cell.textContent),
    scrollsSideways: scrollWidth > clientWidth,
    cutOff: cells.filter((cell) => cell.id !== 'search' && isOutside(cell)).map((cell) => cell.textContent),
    hasNarrowNames: names.some((cell) => cell.clientWidth < 180),
    isVeryHigh: scrollHeight > 6000,
  };
}

async function violations() {
  const found = (await window.axe.run({ resultTypes: ['violations'] })).violations;
  return found.map(({ id, nodes }) => `${id}: ${nodes[0].html} ${nodes[0].failureSummary}`);
}

// With `usesAxe` false, it checks only the layout. The window is left wide.
exports.checkLooks = async ({ page }, usesAxe = true) => {
  if (usesAxe && !(await page.run(() => 'axe' in window))) {
    await page.send('Runtime.evaluate', {
      expression: fs.readFileSync(require.resolve('axe-core/axe.min.js'), 'utf8'),
    });
  }
  for (const [width, scheme] of WINDOWS) {
    await page.emulate(width, 800, scheme);
    const where = `${await page.run(() => location.href)} at ${width} px, ${scheme}`;
    assert.deepEqual(
      { where, ...(await page.run(measure)) },
      { where, brokenNumbers: [], scrollsSideways: false, cutOff: [], hasNarrowNames: false, isVeryHigh: false },
    );
    if (usesAxe && (width === 375 || (width === 1280 && scheme === 'light')))
      assert.deepEqual([where, ...(await page.run(violations))], [where]);
  }
};
