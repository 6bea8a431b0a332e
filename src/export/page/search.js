// Decides which names the search box means.
import { element } from 'page/dom.js';
import { plural } from 'page/format.js';
import { state } from 'page/state.js';

function patternOfPart(part) {
  const source = part.replace(/\[([!^]?)(\]?[^\]]*)\]|./gsu, (token, negation, members) => {
    if (members) return `[${negation && '^'}${members.replace(/[\\\]]/g, '\\$&')}]`;
    return token === '?' ? '.' : token.replace(/[\\^$.+()[\]{}|]/g, '\\$&');
  });
  return source;
}

// Each part between stars is matched at its first chance, inside a lookahead. Without that, a glob
// of many stars would take minutes on a long name.
function globToRegExp(glob) {
  const [first, ...rest] = glob.split('*').map(patternOfPart);
  const last = rest.length ? `.*${rest.pop()}` : '';
  const middle = rest.map((part, i) => `(?=(.*?${part}))\\${i + 1}`).join('');
  try {
    return new RegExp(`^${first}${middle}${last}$`, 'isu');
  } catch {
    return /(?!)/; // a range such as [z-a] matches nothing
  }
}

// Returns a test for an element of `names`. The text may be anywhere in the name, in any case. As a
// glob, it must match the whole name, with or without parameters.
export function searchTest() {
  const text = (state.q ?? '').toLowerCase();
  const glob = /[*?[]/.test(text) && globToRegExp(state.q);
  return ({ label, short }) => label.toLowerCase().includes(text) || (glob && (glob.test(label) || glob.test(short)));
}

// Says how many things match, or nothing if there is no search.
export function searchResult(matches, noun, more = '') {
  if (!state.q) return null;
  const text = matches
    ? `${plural(matches, noun)} ${matches === 1 ? 'matches' : 'match'}${more}.`
    : `No matches for “${state.q}”.`;
  return element('p', { id: 'matches' }, text);
}
