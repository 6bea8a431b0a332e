// speedscope.js RELEASE_FOLDER FILE: imports the file into speedscope, has it save what it read, and
// prints each function's self time in that, as JSON.
'use strict';
const path = require('node:path');
const { withPage } = require('./browser');

const [release, file] = process.argv.slice(2);

function save() {
  URL.createObjectURL = (blob) => {
    blob.text().then((text) => {
      window.saved = text;
    });
    return 'javascript:';
  };
  window.dispatchEvent(new KeyboardEvent('keydown', { key: 's', ctrlKey: true }));
  return window.saved;
}

function selfTimes({ shared, profiles }) {
  const times = new Map();
  const add = (frame, value) => {
    if (frame !== undefined) times.set(shared.frames[frame].name, (times.get(shared.frames[frame].name) || 0) + value);
  };
  for (const { events, unit } of profiles) {
    const stack = [];
    events.forEach(({ type, frame, at }, i) => {
      if (i) add(stack.at(-1), (at - events[i - 1].at) * (unit === 'microseconds' ? 1000 : 1));
      if (type === 'O') stack.push(frame);
      else stack.pop();
    });
  }
  return times;
}

withPage(
  async (page) => {
    await page.open(`${page.origin}/index.html#profileURL=${page.origin}/input/${file}`);
    const times = selfTimes(JSON.parse(await page.until(save)));
    console.log(JSON.stringify([...times].map(([name, value]) => [name, Math.round(value)])));
  },
  (name) => (name.startsWith('/input/') ? file : path.join(release, name)),
);
