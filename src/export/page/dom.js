// Makes elements. Text from the trace reaches the page only as text nodes and attribute values.
import { withoutLongTemplates } from 'page/format.js';

export const byId = (id) => document.getElementById(id);

// An attribute whose name starts with "on" is an event handler. Attributes and children that are
// false, null or undefined are left out.
export function element(tag, attributes = {}, ...children) {
  const isGiven = (value) => value !== false && value !== null && value !== undefined;
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith('on')) made[name] = value;
    else if (isGiven(value)) made.setAttribute(name, value);
  }
  made.append(...children.flat().filter(isGiven));
  return made;
}

// A rounded number, with the exact one for scripts.
export const figure = (value, format) => element('data', { value }, format(value));

// A sentence that names functions. If that makes it long, the whole is in a tooltip.
export function withShortNames(text) {
  const short = withoutLongTemplates(text);
  return short === text ? text : element('span', { title: text }, short);
}

export const hint = (...children) => element('p', { class: 'hint' }, ...children);
export const section = (id, title, ...children) => element('section', { id }, element('h3', {}, title), ...children);

// The focus goes here when its view opens.
export const heading = (...children) => element('h2', { tabindex: -1, 'data-key': 'heading' }, ...children);

// When a view is drawn again, the focus returns to the element with the same data-key.
export const button = (text, onclick, attributes = {}) =>
  element('button', { type: 'button', 'data-key': text, onclick, ...attributes }, text);

// For screen readers.
export function announce(text) {
  byId('announcement').textContent = text;
}

export function copyButton(what, text) {
  const made = button(`Copy ${what}`, async () => {
    try {
      await navigator.clipboard.writeText(text);
      made.textContent = 'Copied';
      announce('Copied');
    } catch {
      // A page that is served over plain HTTP has no clipboard.
      prompt(`Copy the ${what}:`, text);
    }
  });
  return made;
}

export const command = (text) =>
  element('p', { class: 'command' }, element('code', {}, text), copyButton('command', text));
