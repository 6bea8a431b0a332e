// Numbers for people, written as xrayctl writes them (util/text.c).

// As printf() does, it rounds an exact half to the even digit. toFixed() rounds it up.
function fixed(value, decimals) {
  const scaled = value * 10 ** decimals;
  const isHalf = Number.isInteger(value * 8) && scaled % 2 === 0.5;
  return (isHalf ? Math.floor(scaled) / 10 ** decimals : value).toFixed(decimals);
}

export function time(ns) {
  const units = ['ns', 'us', 'ms', 's'];
  let value = ns;
  let unit = 0;
  for (; value >= 999.5 && unit < units.length - 1; unit++) value /= 1000;
  return `${fixed(value, unit ? (value < 99.95) + (value < 9.995) : 0)} ${units[unit]}`;
}

export const count = (number) => String(Math.round(number)).replace(/\B(?=(\d{3})+$)/g, ',');
export const plural = (number, noun) => `${count(number)} ${noun}${Math.round(number) === 1 ? '' : 's'}`;
export const percent = (part, whole) => (whole ? `${fixed((100 * part) / whole, 1)}%` : '-');
export const signedTime = (ns) => (ns < 0 ? '-' : '+') + time(Math.abs(ns));

// A point in the trace, as --from and --to take it.
export const moment = (ns) => `${Math.floor(ns / 1e9)}.${String(ns % 1e9).padStart(9, '0')}s`;

export const shellWord = (text) => (/^\w[\w:.-]*$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`);

const LONGEST_TEMPLATE_ARGUMENTS = 40;

// Puts "<...>" for each long list of C++ template arguments in a text.
export function withoutLongTemplates(text) {
  let kept = '';
  let depth = 0;
  let opened = 0;
  for (const [token] of text.matchAll(/operator[<>=-]+|[<>]|\w+|[^<>\w]+/g)) {
    if (token === '<' && depth++ === 0) opened = kept.length;
    kept += token;
    if (token === '>' && depth > 0 && --depth === 0 && kept.length - opened > LONGEST_TEMPLATE_ARGUMENTS) {
      kept = `${kept.slice(0, opened)}<...>`;
    }
  }
  return kept;
}
