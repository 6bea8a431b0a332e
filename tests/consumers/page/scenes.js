// scenes.js: uses the pages of the traces that tests/e2e/page.sh has put in the current folder, all
// in one browser. It prints the name of each scene that passed.
//
// scenes.js FUNCTION TRACE [FUNCTION TRACE]...: does the walk on these traces instead.
'use strict';
const assert = require('node:assert/strict');
const { execSync } = require('node:child_process');
const { withPage } = require('../browser');
const { checkLooks } = require('./looks');
const { User, answer, xrayctl } = require('./user');
const { walk } = require('./walk');

const CTRL = 2;

const namesOf = async (user, selector = 'main') => (await user.rows(selector)).map((row) => row.name);

async function checkEveryView(user, usesAxe) {
  await checkLooks(user, usesAxe);
  await user.choose('a', 'Open #1');
  await checkLooks(user, usesAxe);
  for (const tab of ['Functions', 'Flame graph', 'Slowest calls']) {
    await user.choose('#tabs a', tab);
    await checkLooks(user, usesAxe);
  }
}

const SPACED_TEXT = '  a   <b>&amp;</b> ';

const SCENES = {
  async 'names with markup and escapes'(user) {
    await walk(user, 'service.html', 'handle', ['service']);
    assert.deepEqual(await namesOf(user, '#callers'), ['serve']);
    assert.deepEqual((await user.rows('#callees')).map((row) => [row.name, row.values.calls]).sort(), [
      ['descend', 400],
      ['look_up', 400],
      ['parse', 400],
    ]);
    await checkEveryView(user, true);
    await user.search('handle');
    await user.page.press('Enter');
    await user.follow();
    assert.match(await user.text('#sentences'), /^cause: reload took .*request 150 missed the cache/);
    assert.match((await user.texts('#timeline .thread'))[0], /thread \d+ \(unlucky\)$/);
  },

  async 'search, sorting and copying'(user) {
    await user.open('service.html');
    const all = await namesOf(user);
    for (const [text, found] of [
      ['HAND', ['handle']],
      ['l*_u?', ['look_up']],
      ['[pq]ars*', ['parse']],
      ['*a*a*z', []],
      ['[z-a]', []],
      ['</script>', ['</script><script>alert(1)</script>']],
    ]) {
      await user.search(text);
      assert.deepEqual(await namesOf(user), found);
      assert.equal(await user.text('#matches'), found.length ? '1 function matches.' : `No matches for “${text}”.`);
    }
    await user.page.press('Enter');
    await user.follow();
    await user.page.send('Browser.grantPermissions', {
      permissions: ['clipboardReadWrite', 'clipboardSanitizedWrite'],
    });
    await user.tabTo('button', 'Copy name');
    await user.page.press('Enter');
    assert.equal(await user.page.until(() => navigator.clipboard.readText()), '</script><script>alert(1)</script>');
    await user.back();
    await user.search('');
    for (const order of [all.toSorted(), all.toSorted().reverse()]) {
      await user.choose('th button', 'function');
      assert.equal(await user.focused(), 'function', 'sorting keeps the focus');
      assert.deepEqual(await namesOf(user), order);
    }
    await user.reload();
    assert.deepEqual(await namesOf(user), all.toSorted().reverse());
    await user.open('service.html', '#view=call&fn=99&rank=x');
    assert.equal(await user.text('h2'), 'Not found');
  },

  async 'the flame graph'(user) {
    await user.open('exact.html', '#view=flame');
    await user.tabTo('#flame');
    await user.page.press('ArrowDown', 'ArrowDown', 'ArrowRight');
    assert.deepEqual(await user.box(), { label: 'small: 2.00 us (20.0%) in 1 call on this stack', share: 0.2 });
    await user.follow();
    await user.page.press('ArrowDown');
    assert.deepEqual(await user.box(), { label: 'leaf: 1.00 us (10.0%) in 2 calls on this stack', share: 0.5 });
    await user.follow('f');
    assert.deepEqual(
      (await user.rows('#callers')).map(({ name, values }) => [name, values.calls, values.total]),
      [
        ['large', 1, 3000],
        ['small', 2, 1000],
      ],
    );
    await user.back();
    assert.equal((await user.box()).share, 1, 'Back returns to the zoom');
    await user.follow('Escape');
    await user.search('l*f');
    assert.equal(await user.text('#matches'), '1 function matches, with 40.0% of the time.');
    await user.page.click('#flame .rows div', 'large');
    assert.match((await user.box()).label, /^large: /);
  },

  async 'a filter'(user) {
    await walk(user, 'filtered.html', 'handle', ['service', '--skip', 'rel*', '--thread', 'unlucky']);
    assert.equal(await user.text('#filter code'), "--thread unlucky --skip 'rel*'");
    await user.choose('a', 'Open #1');
    assert(!('self' in (await user.rows('#tree'))[0].values), 'there is no second self time');
  },

  async 'a wait for a lock'(user) {
    await walk(user, 'locks.html', 'request', ['locks']);
    await checkLooks(user, false);
    await user.choose('a', 'Open #1');
    const [, holder] = (await user.text('#sentences .cause')).match(/for cache_lock.* thread (\d+)/);
    assert((await user.texts('#timeline .thread')).some((text) => text.includes(`thread ${holder}`)));
  },

  async 'long names and deep recursion'(user) {
    await walk(user, 'long.html', 'Index::insert', ['long']);
    assert((await user.text('h2 + details')).length > 500);
    assert.match(await user.text('#slowest td.cause'), /Index<\.\.\.>::descend/);
    await checkEveryView(user, false);
  },

  async 'the timeline by mouse'(user) {
    await user.open('service.html', '#view=slowest&q=handle');
    await user.choose('tbody a');
    const at = await user.page.run(() => {
      const chart = document.getElementById('timeline');
      chart.scrollIntoView({ block: 'center' });
      return { x: chart.clientWidth / 2, y: chart.getBoundingClientRect().y + 5 };
    });
    const mouse = (type, right, more) =>
      user.page.send('Input.dispatchMouseEvent', { type, ...at, x: at.x + right, ...more });
    const range = () =>
      user.page.run(() => ['from', 'to'].map((end) => Number(new URLSearchParams(location.hash).get(end))));
    await user.leave(() => mouse('mouseWheel', 0, { deltaX: 0, deltaY: -100, modifiers: CTRL }));
    const [from, to] = await range();
    assert(from > 0, 'the wheel zooms in');
    await user.leave(async () => {
      for (const [type, right] of [
        ['mousePressed', 0],
        ['mouseMoved', 100],
        ['mouseReleased', 100],
      ]) {
        await mouse(type, right, { button: 'left', buttons: 1, clickCount: 1 });
      }
    });
    const moved = await range();
    assert(moved[0] < from && moved[1] - moved[0] === to - from, 'dragging moves the view');
  },

  async 'values stay as they were'(user) {
    // biome-ignore lint/performance/useDomNodeTextContent: only this shows whether spaces collapse
    const shown = (css) => user.page.run((selector) => document.querySelector(selector).innerText, css);
    const values = `s="${SPACED_TEXT}"`;
    xrayctl('export', '-o', 'spaced.html', 'spaced');
    await user.open('spaced.html', '#q=greet');
    await user.choose('tbody a');
    assert.equal(await shown('#slowest .values'), values);
    await checkLooks(user, false);
    await user.choose('#slowest a');
    assert.equal(await shown('#sentences li'), `values: ${values}`);
  },

  async 'a function whose calls did not fit'(user) {
    xrayctl('export', '-o', 'many.html', '-m', 'names.yaml', 'many functions.yaml');
    await user.open('many.html', '#view=slowest&q=f[2]');
    assert.equal(await user.text('#unlisted'), 'The page had no room for the calls of 1 matching function: f2');
    await user.choose('#unlisted a');
    assert.match(await user.text('#slowest .hint'), /cannot be opened/);
    assert.match(execSync(await user.text('#slowest code'), { encoding: 'utf8' }), /^f2: 3 calls/m);
  },

  async 'a diff'(user) {
    const sides = ['before', 'after', '-m', 'names.yaml'];
    const table = xrayctl('diff', '--html', 'diff.html', '--fail-if', 'reply:10%', ...sides).split('\n\n');
    await user.open('diff.html');
    assert.deepEqual(
      (await user.rows('main')).map(({ name, values, texts }) => [name, values.before, values.after, texts.verdict]),
      answer('diff', ...sides).functions.map((fn) => [fn.name, fn.before, fn.after, fn.verdict]),
    );
    assert.equal(await user.text('#gate'), 'Passed --fail-if reply:10%');
    assert.equal(await user.text('#summary'), table[1].trim().replaceAll('\n', ' '));
    await checkLooks(user);
    await user.choose('#tabs a', 'Flame graph');
    assert.deepEqual(await user.texts('#flame .rows div'), ['all', 'main', '▲ parse', '▼ reply', 'steady']);
    await checkLooks(user);
    await user.tabTo('#flame');
    await user.page.press('ArrowDown', 'ArrowDown');
    assert.equal(
      (await user.box()).label,
      'parse: 2.00 ms to 4.00 ms, self +2.00 ms, calls 1 to 1; on all stacks: worse',
    );
    await user.choose('button', 'before');
    assert((await user.texts('#flame .rows div')).includes('▼ gone'));
  },
};

function realScenes([name, trace, ...rest]) {
  if (!name) return {};
  async function scene(user) {
    await walk(user, 'real.html', name, [trace]);
    await user.open('real.html', await user.page.run(() => location.hash));
    await checkEveryView(user, true);
  }
  return { [`${name} in ${trace}`]: scene, ...realScenes(rest) };
}

withPage(async (page) => {
  for (const [title, scene] of Object.entries(process.argv[2] ? realScenes(process.argv.slice(2)) : SCENES)) {
    await scene(new User(page));
    assert.deepEqual(page.errors, []);
    assert.deepEqual(
      page.requests.filter((url) => !/^data:|^file:.*\.html/.test(url)),
      [],
    );
    console.log(title);
  }
});
