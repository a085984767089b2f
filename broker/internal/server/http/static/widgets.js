// The pieces that pages are made of.

import { now } from './api.js';
import { h } from './dom.js';
import { duration, explain, moment, overdue, relative, since } from './format.js';
import { here, links, varied } from './route.js';
import { toTheSecond } from './time.js';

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

// withClock puts a time's date and clock under the way that it is told, such as "in 5 min".
export const withClock = (told, time) => h('span', { class: 'lines' }, told, time && h('small', { class: 'quiet' }, toTheSecond(time)));

export const button = (text, onclick, label) => h('button', { type: 'button', onclick, 'aria-label': label }, text);

export const buttons = (...all) => h('span', { class: 'buttons' }, all);

export const heading = (title, ...beside) =>
  h('div', { class: 'heading', 'data-key': 'heading' }, h('h1', {}, title), beside);

export const card = (title, beside, ...body) =>
  h('section', { class: 'card', 'data-key': title, 'aria-label': title }, h('header', {}, h('h2', {}, title), beside), body);

export const columns = (...cards) => h('div', { class: 'columns' }, cards);
export const tiles = (...all) => h('dl', { class: 'tiles' }, all);

// A tile whose value is not known yet shows none.
export const tile = (name, value, note, tone = '') =>
  h('div', { class: `tile ${tone}` }, h('dt', {}, name), h('dd', { class: 'value' }, value ?? none()), h('dd', { class: 'quiet' }, note));

// settings takes rows as [name, value, buttons].
export const settings = (...rows) => h('dl', { class: 'settings' }, rows.filter(Boolean).map(([name, value, ...actions]) =>
  h('div', { 'data-key': name }, h('dt', {}, name), h('dd', {}, value), h('dd', {}, buttons(actions)))));

// leavesOut says which Raft groups a watch's figures lack.
export const leavesOut = ({ missing }) => missing && h('span', { class: 'caveat' }, `Leaves out ${missing}.`);

export const age = (asOf) => `from ${duration(Math.max(Math.round((now() - asOf) / 1000), 1) * 1000)} ago`;

// A refresh that takes this long is not merely slow.
const overdueMillis = 2500;

export const isStale = ({ error, waitedMillis }) => Boolean(error) || waitedMillis > overdueMillis;

// loaded draws what a watch has fetched, and says what is wrong with it or why there is none.
export function loaded(watched, draw) {
  const { data, asOf, error } = watched;
  if (!data) return error ? h('p', { class: 'empty failed' }, explain(error)) : h('p', { class: 'empty loading' }, 'Loading…');
  const stale = isStale(watched);
  return h('div', { class: 'loaded' },
    stale && h('span', { class: 'caveat age', 'data-key': 'age' }, `Out of date: this is ${age(asOf)}. `, error && explain(error)),
    leavesOut(watched),
    h('div', { class: stale && 'stale' }, draw(data, asOf)));
}

export const actionsTitle = () => h('span', { class: 'unseen' }, 'Actions');

// table takes columns as [title, cell of a row, class, attributes of the title], and key names a row.
// On a phone a row is a block, in which each cell but the first repeats its title.
export function table(columnList, rows, key) {
  const head = columnList.map(([title, , kind, attributes]) => h('th', { scope: 'col', class: kind, ...attributes }, title));
  const names = columnList.map(([title]) => (title.nodeName === 'A' ? title.textContent : typeof title === 'string' && title));
  const line = (row) => h('tr', { 'data-key': key(row) },
    columnList.map(([, cell, kind], i) => h('td', { class: kind, 'data-label': i > 0 && names[i] }, cell(row))));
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

// labels shows a message's keys and tag. What a producer wrote is isolated, so
// that its direction marks cannot reorder the text around it.
export const labels = ({ keys = [], tag }) => [
  keys.map((key) => h('a', { class: 'chip', href: links.message(key) }, h('bdi', {}, key))),
  tag && h('span', { class: 'chip tag', title: 'Tag' }, h('bdi', {}, tag)),
];
