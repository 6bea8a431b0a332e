// Rows of boxes that the mouse and the keyboard move among: the flame graph and the timeline.
//
// A box is { row, level, left, width, text }, and may have `class` and `colour`. Its left and width
// are fractions of the whole. Boxes come callers first, and from left to right.
import { element } from 'page/dom.js';
import { withoutLongTemplates } from 'page/format.js';

const ROW_PIXELS = 19;
const NARROWEST_TEXT_PIXELS = 24;

export const MOST_BOXES = 3000;

// How wide the boxes will be drawn, in pixels.
export const fullWidth = () => document.querySelector('main').clientWidth;

export function nameColour(name) {
  let hash = 0;
  for (const letter of name.short) hash = Math.imul(hash + letter.codePointAt(0), 2654435761) >>> 0;
  return `hsl(${12 + ((hash >>> 20) % 36)} 88% ${66 + ((hash >>> 10) % 10)}%)`;
}

const overlap = (a, b) => Math.min(a.left + a.width, b.left + b.width) - Math.max(a.left, b.left);

// The box that lies most squarely above or below, in the nearest row that has one.
function verticalNeighbour(boxes, from, direction) {
  const distance = (box) => (box.row - from.row) * direction;
  return boxes
    .filter((box) => distance(box) > 0 && overlap(box, from) > 1e-9)
    .sort((a, b) => distance(a) - distance(b) || overlap(b, from) - overlap(a, from))[0];
}

function neighbour(boxes, from, key) {
  if (key === 'ArrowUp' || key === 'ArrowDown') return verticalNeighbour(boxes, from, key === 'ArrowUp' ? -1 : 1);
  const row = boxes.filter((box) => box.row === from.row);
  return row[row.indexOf(from) + (key === 'ArrowLeft' ? -1 : 1)];
}

// `describe(box)` gives { name, figures, actions }: two texts, and elements to go beside them.
// `keys` has a function of the selected box for each further key; a click does what Enter does.
export function boxChart({ id, label, describe, keys }) {
  const rows = element('div', { class: 'rows' });
  const chart = element(
    'div',
    { id, class: 'boxes', role: 'tree', 'aria-label': label, tabindex: 0, 'data-key': id },
    rows,
  );
  const detail = element('div', { class: 'detail' });
  let boxes = [];
  let selected;

  const boxAt = (event) => boxes.find((box) => box.element === event.target);

  function showDetail(box) {
    const { name, figures, actions = [] } = describe(box);
    detail.replaceChildren(
      element('p', { class: 'symbol', title: name }, name),
      element('p', { class: 'figures' }, figures),
      element('p', { class: 'actions' }, actions),
    );
  }

  function reveal() {
    const top = selected.row * ROW_PIXELS;
    chart.scrollTop = Math.min(top, Math.max(chart.scrollTop, top + 3 * ROW_PIXELS - chart.clientHeight));
  }

  function select(box) {
    const { name, figures } = describe(box);
    selected?.element.removeAttribute('aria-selected');
    selected = box;
    box.element.setAttribute('aria-selected', true);
    box.element.setAttribute('aria-label', `${name}: ${figures}`);
    chart.setAttribute('aria-activedescendant', box.element.id);
    showDetail(box);
    requestAnimationFrame(reveal);
  }

  function draw(newBoxes, chosen) {
    const pixels = fullWidth();
    boxes = newBoxes;
    for (const [place, box] of boxes.entries()) {
      const text = withoutLongTemplates(box.text);
      const style = `left: ${100 * box.left}%; width: ${100 * box.width}%; top: ${box.row * ROW_PIXELS}px`;
      const attributes = {
        id: `${id}-${place}`,
        class: box.class,
        role: 'treeitem',
        'aria-level': box.level,
        'aria-label': text,
        style,
      };
      box.element = element('div', attributes, box.width * pixels >= NARROWEST_TEXT_PIXELS && text);
      if (box.colour) box.element.style.setProperty('--box', box.colour);
    }
    // If it shrank, the page could scroll under the mouse.
    chart.style.minHeight = `${chart.offsetHeight}px`;
    rows.replaceChildren(...boxes.map((box) => box.element));
    rows.style.height = `${ROW_PIXELS * (1 + Math.max(...boxes.map((box) => box.row)))}px`;
    select(chosen ?? boxes[0]);
  }

  chart.onkeydown = (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (keys[event.key]) {
      keys[event.key](selected);
    } else if (event.key.startsWith('Arrow')) {
      select(neighbour(boxes, selected, event.key) ?? selected);
      selected.element.scrollIntoView({ block: 'nearest' });
    } else {
      return;
    }
    event.preventDefault();
  };
  chart.onclick = (event) => boxAt(event) && keys.Enter(boxAt(event));
  chart.onmousemove = (event) => showDetail(boxAt(event) ?? selected);
  chart.onmouseleave = () => showDetail(selected);
  return { chart, detail, draw, selected: () => selected };
}
