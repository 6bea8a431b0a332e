// user.js: what a person does with one of our pages, by keyboard alone, and what they then see.
'use strict';
const assert = require('node:assert/strict');
const { execFileSync } = require('node:child_process');
const { pathToFileURL } = require('node:url');

const MOST_TABS = 80;

const isDrawn = () => document.querySelector('main h2') !== null;

class User {
  constructor(page) {
    this.page = page;
  }

  async open(file, hash = '') {
    await this.page.open(pathToFileURL(file).href + hash);
    await this.page.until(isDrawn);
  }

  async reload() {
    await this.page.run(() => document.querySelector('main h2').remove());
    await this.page.send('Page.reload');
    await this.page.until(isDrawn);
  }

  // Waits for the view that `act` leads to.
  async leave(act) {
    const before = await this.page.run(() => location.hash);
    await act();
    await this.page.until((hash) => location.hash !== hash, before);
  }

  back() {
    return this.leave(() => this.page.run(() => history.back()));
  }

  // Presses a key that changes the address.
  follow(key = 'Enter') {
    return this.leave(() => this.page.press(key));
  }

  // Presses Tab until the focus is on such an element, whose text starts so.
  async tabTo(selector, text = '') {
    const isThere = (css, start) =>
      document.activeElement.matches(css) && document.activeElement.textContent.startsWith(start);
    for (let tabs = 0; !(await this.page.run(isThere, selector, text)); tabs++) {
      assert(tabs < MOST_TABS, `Tab does not reach ${selector} ${text}`);
      await this.page.press('Tab');
    }
  }

  async choose(selector, text) {
    await this.tabTo(selector, text);
    await this.follow();
  }

  async search(text) {
    if (!(await this.page.run(() => document.activeElement.id === 'search'))) await this.page.press('/');
    await this.page.send('Input.dispatchKeyEvent', { type: 'keyDown', commands: ['selectAll'] });
    await (text ? this.page.send('Input.insertText', { text }) : this.page.press('Backspace'));
  }

  focused() {
    return this.page.run(() => document.activeElement.textContent);
  }

  texts(selector) {
    return this.page.run((css) => [...document.querySelectorAll(css)].map((found) => found.textContent), selector);
  }

  // The same, but with names that are shortened given whole.
  wholeTexts(selector) {
    const read = (css) =>
      [...document.querySelectorAll(css)].map((found) => found.querySelector('[title]')?.title ?? found.textContent);
    return this.page.run(read, selector);
  }

  async text(selector) {
    return (await this.texts(selector))[0];
  }

  // Each row has the whole `name`, and by the title of each column its `texts` and exact `values`.
  rows(selector) {
    return this.page.run((css) => {
      const table = document.querySelector(`${css} table`);
      return [...(table?.tBodies[0].rows ?? [])].map((row) => {
        const byTitle = (read) =>
          Object.fromEntries([...row.cells].map((cell, i) => [table.rows[0].cells[i].textContent, read(cell)]));
        return {
          name: row.querySelector('.symbol')?.title,
          remarks: row.querySelector('.remarks')?.textContent.trim() ?? '',
          isBlamed: row.matches('.blamed'),
          texts: byTitle((cell) => cell.textContent),
          values: byTitle((cell) => Number(cell.querySelector('data')?.value ?? 0)),
        };
      });
    }, selector);
  }

  // The selected box of the flame graph or the timeline, and its share of the width.
  box() {
    return this.page.run(() => {
      const box = document.getElementById(document.querySelector('.boxes').getAttribute('aria-activedescendant'));
      return { label: box.ariaLabel, share: Number.parseFloat(box.style.width) / 100 };
    });
  }
}

const xrayctl = (...words) => execFileSync('xrayctl', words, { encoding: 'utf8', maxBuffer: 1 << 28, stdio: 'pipe' });
const answer = (...words) => JSON.parse(xrayctl(...words, '--json'));

module.exports = { User, answer, xrayctl };
