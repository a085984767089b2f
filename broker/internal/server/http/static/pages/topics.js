// The list of topics, and one topic with its pending messages.

import { amendButtons } from '../actions.js';
import { path, watch, withQuery } from '../api.js';
import { h } from '../dom.js';
import { forecastCard } from '../forecast.js';
import { bytes, count, plural, queueName } from '../format.js';
import { here, links } from '../route.js';
import {
  badge, card, choice, columns, dueIn, empty, filterBox, filtered, groupLink, heading, joined, labels, link, loaded, none, pager,
  quiet, rowsEvery, table, tile, tiles, topicLink, when,
} from '../widgets.js';

const pageRows = 20;

const ofGroup = ({ name }) => /^%(RETRY|DLQ)%/.test(name);

const restrictions = ({ readable, writable }) => [!readable && badge('warn', 'Not readable'), !writable && badge('warn', 'Not writable')];

export function topicsPage() {
  const kind = here().query.kind === 'groups' ? 'groups' : '';
  return [
    heading('Topics'),
    card('By name', [choice('kind', kind, { '': 'Application', groups: 'Retry and dead-letter' }), filterBox('Filter topics')],
      loaded(watch('topics', 5000), (all, asOf) => {
        const topics = all.filter((topic) => ofGroup(topic) === Boolean(kind));
        if (topics.length > 0) return filtered(topics, (shown) => topicTable(shown, asOf));
        return kind ? empty('No group has a retry topic yet.') : empty('There are no topics yet. Try ', h('code', {}, 'tminus topic create orders'));
      })),
  ];
}

const topicTable = (topics, asOf) => table([
  ['Topic', (t) => [topicLink(t.name), ' ', restrictions(t)], 'name'],
  ['Groups', ({ groups }) => (groups.length > 3 ? plural(groups.length, 'group') : groupLinks(groups)), 'wide'],
  ['Queues', (t) => count(t.queueCount), 'number wide'],
  ['Stored', (t) => count(t.messages), 'number'],
  ['Next due', (t) => dueIn(t.nextDue, asOf), 'number'],
], topics, (t) => t.name);

const groupLinks = (groups) => (groups.length > 0 ? joined(groups.map(groupLink), ', ') : none());

export function topicPage(name) {
  const topic = watch(path`topics/${name}`);
  return [heading(name, topic.data && restrictions(topic.data)), loaded(topic, (t, asOf) => h('div', { class: 'page' }, topicParts(t, asOf)))];
}

function topicParts({ name, messages, total, nextDue, groups, queues }, asOf) {
  // Counting reads the topic's whole backlog, so it is done seldom.
  const pending = watch(path`topics/${name}/pending/count`, 30_000).data;
  const page = watch(withQuery(path`topics/${name}/pending`, { limit: pageRows, cursor: here().query.cursor }), rowsEvery());
  return [
    tiles(
      tile('Pending', pending && count(pending.count), 'counted every 30 s'),
      tile('Next due', dueIn(nextDue, asOf)),
      tile('Stored', count(messages), `of ${count(total)} ever`)),
    forecastCard(name),
    card('Pending messages', quiet(rowsEvery() === Infinity ? 'held still while you point at it' : 'soonest first'),
      loaded(page, (p, listedAt) => [pendingTable(name, p.messages, listedAt), pager(p.next)])),
    columns(
      card('Groups', null, groups.length > 0 ? table([['Group', groupLink, 'name']], groups, String) : empty('No group reads this topic.')),
      card('Queues', null, table([
        ['Queue', queueName],
        ['First offset', (q) => count(q.min), 'number'],
        ['Next offset', (q) => count(q.max), 'number'],
        ['Last message', (q) => when(q.lastStored), 'number'],
      ], queues ?? [], queueName))),
  ];
}

function pendingTable(topic, messages, asOf) {
  if (messages.length === 0) return empty('Nothing is pending.');
  return table([
    ['Due', (m) => (m.state === 'undecided' ? badge('info', 'In a transaction') : dueIn(m.due, asOf)), 'whole'],
    ['Id', (m) => link(links.message(m.id || m.offsetId, topic), h('code', { class: 'id' }, m.id || m.offsetId))],
    ['Keys and tag', labels, 'wide'],
    ['Size', (m) => bytes(m.bodyBytes), 'number wide'],
    [h('span', { class: 'unseen' }, 'Actions'), (m) => amendButtons(topic, m), 'number'],
  ], messages, (m) => m.offsetId);
}
