// The whole view is in the address, after the "#". So Back, reloading and sharing it all work.

export const state = {};

let redraw;

export function href(values) {
  const given = Object.entries(values).filter(([, value]) => value !== undefined && value !== '');
  return `#${new URLSearchParams(given)}`;
}

// The state's value as a number; `otherwise` if it has none.
export function stateNumber(name, otherwise) {
  const number = Number.parseFloat(state[name]);
  return Number.isFinite(number) ? number : otherwise;
}

const focusedKey = () => document.activeElement?.dataset.key;

// Back returns to the element and the scroll position that the user left.
const markPlace = () => history.replaceState({ focus: focusedKey(), top: scrollY }, '');

function readAddress() {
  for (const name of Object.keys(state)) delete state[name];
  Object.assign(state, Object.fromEntries(new URLSearchParams(location.hash.slice(1))));
}

// Changes the address without drawing the view again.
export function remember(changes) {
  history.replaceState(history.state, '', href({ ...state, ...changes }));
  readAddress();
}

// Changes the view in a way that is not worth a step of Back.
export function adjust(changes) {
  remember(changes);
  redraw({ focus: focusedKey() });
}

// Goes to a whole new state. With `keepsPlace`, the focus and the scroll position stay.
export function go(values, keepsPlace = false) {
  markPlace();
  history.pushState(null, '', href(values));
  readAddress();
  redraw(keepsPlace ? { focus: focusedKey() } : { focus: 'heading', top: 0 });
}

// `draw` gets { focus, top }: the data-key of the element to focus, and how far to scroll.
export function startDrawing(draw) {
  redraw = draw;
  history.scrollRestoration = 'manual';
  addEventListener('click', (event) => event.target.closest('a') && markPlace());
  addEventListener('pagehide', markPlace);
  addEventListener('popstate', () => {
    readAddress();
    redraw(history.state ?? { focus: 'heading', top: 0 });
  });
  readAddress();
  redraw(history.state ?? {});
}
