// What all threads did around a slow call. Each of data.windows is { from, to, threads[],
// omittedThreads }, and each thread { thread, detail, tooDeep, slices[] }: see analysis/window.h.
import { boxChart, fullWidth, MOST_BOXES, nameColour } from 'page/boxes.js';
import { data, functions, names, records } from 'page/data.js';
import { button, element, hint } from 'page/dom.js';
import { moment, plural, signedTime, time } from 'page/format.js';
import { go, remember, stateNumber } from 'page/state.js';

const NARROWEST_NS = 20;
const TICK_PIXELS = 110;
const KEPT_OUTER_LEVELS = 3; // of those that fill the whole view
const SETTLE_MS = 200; // browsers limit how often the address may change

// A slice's `calls` is 0 for a gap of lost events, 1, or 2 for several short calls.
function readThreads(call) {
  const { from, threads } = data.windows[call.window];
  const read = threads.map((thread) => {
    const slices = records(thread.slices, 'depth', 'id', 'start', 'duration', 'calls', 'state');
    for (const slice of slices) slice.start += from - call.start;
    return { ...thread, slices };
  });
  return read.sort((a, b) => (b.thread === call.thread) - (a.thread === call.thread));
}

const sliceClass = (slice) => ['gap', null, 'faded'][slice.calls];

// The boxes of one thread, below a box for its name. Times count from the start of the slow call.
function layOutThread(thread, firstRow, [from, to]) {
  const visible = thread.slices.filter(({ start, duration }) => start < to && start + duration > from);
  const outer = visible.filter(({ start, duration }) => start <= from && start + duration >= to);
  const folded = outer.length > KEPT_OUTER_LEVELS + 1 ? outer.length - KEPT_OUTER_LEVELS : 0;
  const text = [
    names[thread.thread].label,
    folded && `below ${plural(folded, 'outer call')}`,
    thread.tooDeep && `with ${plural(thread.tooDeep, 'call')} too deep to show`,
  ]
    .filter(Boolean)
    .join(', ');
  const boxes = visible
    .filter((slice) => slice.depth >= folded)
    .map((slice) => {
      const left = Math.max(0, (slice.start - from) / (to - from));
      const right = Math.min(1, (slice.start + slice.duration - from) / (to - from));
      const level = slice.depth - folded + 2;
      const name = names[slice.id];
      return {
        slice,
        row: firstRow + level - 1,
        level,
        left,
        width: right - left,
        text: name.short,
        colour: nameColour(name),
        class: sliceClass(slice),
      };
    });
  return [{ thread, row: firstRow, level: 1, left: 0, width: 1, text, class: 'thread' }, ...boxes];
}

function layOut(threads, range) {
  const boxes = [];
  for (const thread of threads) {
    const firstRow = boxes.reduce((next, box) => Math.max(next, box.row + 1), 0);
    boxes.push(...layOutThread(thread, firstRow, range));
  }
  const narrowest = boxes.map((box) => box.width).sort((a, b) => b - a)[MOST_BOXES] ?? 0;
  return boxes.filter((box) => box.width >= narrowest);
}

function axisTicks([from, to]) {
  const least = ((to - from) * TICK_PIXELS) / fullWidth();
  const power = 10 ** Math.floor(Math.log10(least));
  const step = Math.max(1, [1, 2, 5, 10].find((factor) => factor * power >= least) * power);
  const unit = Math.min(3, Math.floor(Math.log10(step) / 3));
  const ticks = [];
  for (let at = Math.ceil(from / step) * step; at < to - least / 2; at += step) {
    const text = `${(at / 1000 ** unit + 0).toLocaleString('en-US')} ${['ns', 'us', 'ms', 's'][unit]}`;
    ticks.push(element('span', { style: `left: ${(100 * (at - from)) / (to - from)}%` }, text));
  }
  return ticks;
}

const openFunction = ({ slice }) => functions[slice?.id] && go({ view: 'function', fn: slice.id });

function describe(box, call) {
  const { thread, slice } = box;
  if (thread) {
    const joined = `calls of less than ${time(thread.detail)} are joined, without their callees`;
    return { name: box.text, figures: thread.detail ? joined : 'each call has a box of its own' };
  }
  const state = names[slice.state].label;
  return {
    name: names[slice.id].brief,
    figures: `${state ? 'at least ' : ''}${time(slice.duration)}${state && ` (${state})`}, from ${signedTime(slice.start)} (${moment(call.start + slice.start)})`,
    actions: [functions[slice.id] && button('Open function', () => openFunction(box))],
  };
}

// Dragging moves the view, and the wheel zooms while Ctrl is held, as does a pinch on a touchpad.
function followPointer(chart, zoom, move) {
  let lastX;
  let dragged = 0;
  chart.onpointerdown = (event) => {
    lastX = event.clientX;
    dragged = 0;
  };
  chart.onpointermove = (event) => {
    if (!event.buttons || lastX === undefined || (!dragged && Math.abs(event.clientX - lastX) < 5)) return;
    chart.setPointerCapture(event.pointerId);
    move((lastX - event.clientX) / chart.clientWidth);
    lastX = event.clientX;
    dragged++;
  };
  chart.onwheel = (event) => {
    if (!event.ctrlKey) return;
    event.preventDefault();
    const at = (event.clientX - chart.getBoundingClientRect().left) / chart.clientWidth;
    zoom(1.01 ** Math.max(-30, Math.min(30, event.deltaY)), at);
  };
}

export function timeline(call) {
  const { from, to, omittedThreads } = data.windows[call.window];
  const threads = readThreads(call);
  const limits = [from - call.start, to - call.start];
  const around = (start, duration) => [start - duration / 8, start + (duration * 9) / 8];
  const whole = around(0, call.duration);
  const axis = element('div', { class: 'axis', 'aria-hidden': true });
  const band = element('div', { class: 'band' });
  let range;
  let settling;

  const isTheCall = ({ slice }) => slice?.id === call.fn.id && slice.start === 0;
  const zoomTo = ({ slice }) => change(slice ? around(slice.start, slice.duration) : limits, slice);
  const reset = () => change(whole);

  function move(fraction) {
    change(range.map((end) => end + fraction * (range[1] - range[0])));
  }

  function zoom(factor, at = view.selected().left + view.selected().width / 2) {
    const centre = range[0] + at * (range[1] - range[0]);
    change(range.map((end) => centre + (end - centre) * factor));
  }

  const controls = [
    ['Zoom in', '+', () => zoom(0.5)],
    ['Zoom out', '-', () => zoom(2)],
    ['Earlier', '[', () => move(-0.25)],
    ['Later', ']', () => move(0.25)],
    ['Reset', 'Escape', reset],
  ];
  const view = boxChart({
    id: 'timeline',
    label: 'Timeline of all threads',
    describe: (box) => describe(box, call),
    keys: {
      ...Object.fromEntries(controls.map(([, key, act]) => [key, act])),
      '=': controls[0][2],
      Enter: zoomTo,
      f: openFunction,
    },
  });

  function show(wanted, slice) {
    const width = Math.round(Math.min(limits[1] - limits[0], Math.max(NARROWEST_NS, wanted[1] - wanted[0])));
    const start = Math.round(Math.max(limits[0], Math.min(limits[1] - width, wanted[0])));
    range = [start, start + width];
    const boxes = layOut(threads, range);
    view.draw(boxes, (slice && boxes.find((box) => box.slice === slice)) ?? boxes.find(isTheCall));
    axis.replaceChildren(...axisTicks(range), band);
    band.style.left = `${Math.max(0, (-100 * start) / width)}%`;
    band.style.right = `${Math.max(0, (100 * (range[1] - call.duration)) / width)}%`;
  }

  function change(wanted, slice = view.selected().slice) {
    show(wanted, slice);
    clearTimeout(settling);
    settling = setTimeout(() => view.chart.isConnected && remember({ from: range[0], to: range[1] }), SETTLE_MS);
  }

  if (!threads.length) return hint('No thread made a call at that time.');
  followPointer(view.chart, zoom, move);
  show([stateNumber('from', whole[0]), stateNumber('to', whole[1])]);
  return [
    element(
      'p',
      { class: 'actions' },
      controls.map(([text, , act]) => button(text, act)),
    ),
    view.detail,
    axis,
    view.chart,
    hint(
      'The bar on the axis is this call. Click a box to zoom, or drag to move. ',
      element(
        'span',
        { class: 'keys' },
        'Keys: arrows move, Enter and + zoom in, - zooms out, [ and ] go earlier and later, Esc resets, f opens the function.',
      ),
      data.filter !== '' && ' The filter on threads and calls does not apply here.',
      omittedThreads > 0 && ` ${plural(omittedThreads, 'more thread')} did not fit.`,
    ),
  ];
}
