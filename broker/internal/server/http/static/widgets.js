// The pieces that pages are made of.

import { h } from './dom.js';
import { duration, moment, overdue, relative, sentence, since } from './format.js';
import { here, links, varied } from './route.js';

export const none = () => h('span', { class: 'quiet' }, '–');
export const quiet = (...text) => h('span', { class: 'quiet' }, text);
export const link = (href, ...text) => h('a', { href }, text);
export const topicLink = (name) => link(links.topic(name), name);
export const groupLink = (name) => link(links.group(name), name);
export const empty = (...text) => h('p', { class: 'empty' }, text);
export const joined = (items, separator) => items.filter(Boolean).flatMap((item, i) => (i ? [separator, item] : [item]));

// A tone is good, warn, bad or info. The words say the same, for whoever sees no colour.
export const badge = (tone, text) => h('span', { class: `badge ${tone}` }, text);

export const notice = (tone, title, ...rest) =>
  h('div', { class: `notice ${tone}`, 'data-key': title }, h('strong', {}, title), ' ', rest);

export const when = (time) => (time ? h('time', { datetime: time, title: moment(time) }, relative(time)) : none());

// dueIn is for a message that was pending at asOf, and may have gone since.
export function dueIn(time, asOf) {
  if (!time || since(time) < 0) return when(time);
  const late = overdue(time, asOf);
  return h('time', { datetime: time, title: moment(time), class: late > 0 && 'failed' }, late > 0 ? `${duration(late)} overdue` : 'now');
}

export const button = (text, onclick, label) => h('button', { type: 'button', onclick, 'aria-label': label }, text);

export const heading = (title, ...beside) =>
  h('div', { class: 'heading', 'data-key': 'heading' }, h('h1', {}, title), beside);

export const card = (title, beside, ...body) =>
  h('section', { class: 'card', 'data-key': title, 'aria-label': title }, h('header', {}, h('h2', {}, title), beside), body);

export const columns = (...cards) => h('div', { class: 'columns' }, cards);
export const tiles = (...all) => h('dl', { class: 'tiles' }, all);

// A tile whose value is not known yet shows none.
export const tile = (name, value, note, tone = '') =>
  h('div', { class: `tile ${tone}` }, h('dt', {}, name), h('dd', { class: 'value' }, value ?? none()), h('dd', { class: 'quiet' }, note));

// loaded draws what a watch has fetched, or says why there is nothing to draw.
export function loaded({ data, asOf, error }, draw) {
  if (data) return h('div', { class: error && 'stale', title: error && `Out of date. ${sentence(error.message)}` }, draw(data, asOf));
  if (error) return h('p', { class: 'empty failed' }, sentence(error.message));
  return h('p', { class: 'empty loading' }, 'Loading…');
}

// table takes columns as [title, cell of a row, class], and key names a row.
export function table(columnList, rows, key) {
  const head = columnList.map(([title, , kind]) => h('th', { scope: 'col', class: kind }, title));
  const line = (row) => h('tr', { 'data-key': key(row) }, columnList.map(([, cell, kind]) => h('td', { class: kind }, cell(row))));
  return h('div', { class: 'scrolls' }, h('table', {}, h('thead', {}, h('tr', {}, head)), h('tbody', {}, rows.map(line))));
}

// choice offers values for a parameter of the address.
export const choice = (parameter, chosen, options) =>
  h('div', { class: 'choice' }, Object.entries(options).map(([value, text]) =>
    h('a', { href: varied({ [parameter]: value }), 'aria-current': value === chosen && 'true' }, text)));

// rowsEvery is how often to refresh a list with buttons. A busy topic's rows would
// otherwise change under the pointer.
export const rowsEvery = () => (document.querySelector('tbody:hover button') ? Infinity : 2000);

export function pager(next) {
  const { cursor } = here().query;
  return (cursor || next) && h('footer', {},
    cursor && link(varied({ cursor: '' }), '← First page'),
    next && h('a', { href: varied({ cursor: next }), 'data-key': 'next', rel: 'next' }, 'Next page →'));
}

export const filterBox = (label) => h('input', {
  type: 'search', placeholder: label, 'aria-label': label, value: here().query.filter, spellcheck: 'false',
  oninput: (event) => location.replace(varied({ filter: event.target.value })),
});

// Redrawing thousands of rows every second would make the page sluggish.
const maxRows = 200;

// filtered draws the items whose names match the filter box.
export function filtered(items, draw) {
  const filter = here().query.filter ?? '';
  const matches = items.filter(({ name }) => name.toLowerCase().includes(filter.trim().toLowerCase()));
  if (matches.length === 0) return empty(`No name contains “${filter}”.`);
  return [draw(matches.slice(0, maxRows)), matches.length > maxRows && h('footer', {}, quiet(`${matches.length - maxRows} more. Filter to find them.`))];
}

// labels shows a message's keys and tag. What a producer wrote is isolated, so
// that its direction marks cannot reorder the text around it.
export const labels = ({ keys = [], tag }) => [
  keys.map((key) => h('a', { class: 'chip', href: links.message(key) }, h('bdi', {}, key))),
  tag && h('span', { class: 'chip tag', title: 'Tag' }, h('bdi', {}, tag)),
];
