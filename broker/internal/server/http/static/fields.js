// The fields of forms.

import { now } from './api.js';
import { h, patch } from './dom.js';
import { relative } from './format.js';
import { readTime, toTheSecond, zoneName } from './time.js';
import { button, buttons } from './widgets.js';

const verbatim = { autocomplete: 'off', autocapitalize: 'off', spellcheck: 'false' };

const labelled = (label, control, hint) => h('label', {}, h('span', {}, label), control, hint && h('small', { class: 'quiet' }, hint));

export const field = (label, name, { hint, ...attributes } = {}) => labelled(label, h('input', { name, ...verbatim, ...attributes }), hint);

export const numberField = (label, name, attributes) => field(label, name, { type: 'number', min: 1, ...attributes });

export const textArea = (label, name, { hint, value, ...attributes } = {}) =>
  labelled(label, h('textarea', { name, rows: 4, ...verbatim, ...attributes }, value), hint);

export const select = (label, name, options, chosen) => labelled(label, h('select', { name },
  Object.entries(options).map(([value, text]) => h('option', { value, selected: value === chosen }, text))));

export const checkbox = (label, name, checked) => h('label', { class: 'beside' }, h('input', { type: 'checkbox', name, checked }), h('span', {}, label));

export const row = (...fields) => h('div', { class: 'row' }, fields);

// timeField takes what readTime does, and shows how it is read. Each shortcut is a button that fills it in.
export function timeField(label, name, { direction, shortcuts = {}, ...attributes } = {}) {
  const reading = h('span', {});
  const input = h('input', { name, ...verbatim, ...attributes, oninput: () => patch(reading, readingOf(input.value, direction)) });
  const fill = (text) => {
    input.value = text;
    input.dispatchEvent(new Event('input', { bubbles: true }));
  };
  input.oninput();
  const fillers = Object.entries(shortcuts).map(([title, text]) => button(title, () => fill(text)));
  return [labelled(label, input, reading), fillers.length > 0 && buttons(fillers)];
}

function readingOf(text, direction) {
  try {
    const time = readTime(text, direction);
    return `${toTheSecond(time)}, ${relative(time)}`;
  } catch {
    return `Such as 2030-01-31 09:00 (${zoneName()}), or 90m for a time ${direction < 0 ? 'before' : 'from'} now`;
  }
}

// ifPast is a dialog's question about a due time that has passed.
export const ifPast = ({ at }, subject) => at < now() && [`That was ${relative(at)}. Deliver ${subject} at once?`, 'Deliver now'];

// words splits a field of keys.
export const words = (text) => text.split(/\s+/).filter(Boolean);
