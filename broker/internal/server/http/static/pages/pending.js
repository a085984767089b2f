// A topic's pending messages, with their filter and their bulk changes.

import { bulkButtons, progressOf } from '../actions/bulk.js';
import { amendButtons } from '../actions/messages.js';
import { path, watch, withQuery } from '../api.js';
import { h } from '../dom.js';
import { field } from '../fields.js';
import { bytes, count, explain, plural } from '../format.js';
import { here, links, varied } from '../route.js';
import { editable, readTime, toTheSecond, zoneName } from '../time.js';
import { actionsTitle, badge, card, dueIn, empty, labels, link, loaded, notice, pager, quiet, rowsEvery, table, withClock } from '../widgets.js';

const pageRows = 20;

// The names are those of the address and of the API.
const conditions = { key: 'Key', keyPrefix: 'Key prefix', tag: 'Tag', from: 'Due from', until: 'Due before' };
const isTime = (name) => ['from', 'until'].includes(name);

// An address may have been edited. The API then says what is wrong with it.
const written = (name, value, write) => (isTime(name) && !Number.isNaN(Date.parse(value)) ? write(value) : value);

export function pendingCard({ name, pending }) {
  const { query } = here();
  const given = Object.keys(conditions).filter((condition) => query[condition]);
  const filter = Object.fromEntries(given.map((condition) => [condition, query[condition]]));
  const described = given.map((condition) => `${conditions[condition].toLowerCase()} ${written(condition, query[condition], toTheSecond)}`).join(', ');
  const page = watch(withQuery(path`topics/${name}/pending`, { ...filter, limit: pageRows, cursor: query.cursor }), rowsEvery());
  const matching = given.length > 0 && watch(withQuery(path`topics/${name}/pending/count`, filter), 5000).data;
  const order = rowsEvery() === Infinity ? 'held still while you point at it' : 'soonest first';

  return card('Pending messages',
    [quiet(matching && `${count(matching.count)} of ${count(pending)} match, `, order), page.data?.messages.length > 0 && bulkButtons(name, filter, described)],
    filterForm(filter),
    runningChanges(name),
    loaded(page, ({ messages, next }, asOf) => [
      messages.length > 0 ? pendingTable(name, messages, asOf) : empty(whyEmpty(given.length > 0, pending)),
      pager(next),
    ]));
}

function whyEmpty(filtered, pending) {
  if (here().query.cursor) return 'No more are pending after the page before.';
  return filtered && pending > 0 ? `None of ${plural(pending, 'pending message')} matches the filter.` : 'Nothing is pending.';
}

function filterForm(filter) {
  const blank = Object.fromEntries(Object.keys(conditions).map((name) => [name, '']));
  const input = (name, label) => (isTime(name)
    ? field(`${label} (${zoneName()})`, name, { value: written(name, filter[name] ?? '', editable), placeholder: '2030-01-31 09:00, or 2h' })
    : field(label, name, { value: filter[name] ?? '' }));
  return h('form', { class: 'filter', 'aria-label': 'Filter', onsubmit: applyFilter, oninput: ({ target }) => target.setCustomValidity('') },
    Object.entries(conditions).map(([name, label]) => input(name, label)),
    h('button', {}, 'Filter'),
    Object.keys(filter).length > 0 && link(varied({ ...blank, cursor: '' }), 'Clear'));
}

function applyFilter(event) {
  event.preventDefault();
  const filter = {};
  for (const name of Object.keys(conditions)) {
    const input = event.target.elements[name];
    const text = input.value.trim();
    try {
      filter[name] = text && isTime(name) ? readTime(text).toISOString() : text;
    } catch (error) {
      input.setCustomValidity(explain(error));
    }
  }
  if (event.target.reportValidity()) location.hash = varied({ ...filter, cursor: '' });
}

// These include the ones that were started elsewhere.
const runningChanges = (topic) => watch(path`topics/${topic}/bulk-changes`).data?.map((id) => {
  const change = watch(path`topics/${topic}/bulk-changes/${id}`).data;
  return notice('info', `The bulk change ${id} is running.`, change && `So far, ${progressOf(change, 'changed')}`);
});

const pendingTable = (topic, messages, asOf) => table([
  ['Due', (m) => (m.state === 'undecided' ? badge('info', 'In a transaction') : withClock(dueIn(m.due, asOf), m.due)), 'whole'],
  ['Id', (m) => link(links.message(m.id || m.offsetId, topic), h('code', { class: 'id' }, m.id || m.offsetId))],
  ['Keys and tag', labels],
  ['Size', (m) => bytes(m.bodyBytes), 'number'],
  [actionsTitle(), (m) => amendButtons(topic, m), 'number'],
], messages, (m) => m.offsetId);
