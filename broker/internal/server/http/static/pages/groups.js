// The list of consumer groups, and one group with its lag and members.

import { switchButton } from '../actions.js';
import { path, watch } from '../api.js';
import { h } from '../dom.js';
import { count, duration, plural, queueName, sentence, since } from '../format.js';
import { links } from '../route.js';
import {
  badge, card, empty, filterBox, filtered, groupLink, heading, link, loaded, none, notice, quiet, table, tile, tiles, topicLink,
} from '../widgets.js';

function stateOf({ on, members, behind, broadcast }) {
  if (!on) return badge('bad', 'Switched off');
  if (members.length === 0) return badge(behind > 0 ? 'warn' : '', 'No members');
  return badge('good', broadcast ? 'Broadcasting' : 'Consuming');
}

const waited = ({ oldest }) => (oldest ? duration(Math.max(Math.round(since(oldest) / 1000), 1) * 1000) : none());

// Only gRPC and POP consumers tell the broker what they are working on.
const hasLeases = ({ topics }) => topics.some((t) => t.leased);

export function groupsPage() {
  return [
    heading('Groups'),
    card('By name', filterBox('Filter groups'), loaded(watch('groups'), (groups) => (groups.length > 0
      ? filtered(groups, groupTable)
      : empty('No consumer has connected yet. A group appears with its first member.')))),
  ];
}

const groupTable = (groups) => table([
  ['Group', (g) => groupLink(g.name), 'name'],
  ['State', stateOf],
  ['Members', (g) => count(g.members.length), 'number wide'],
  ['Lag', (g) => (g.broadcast ? none() : count(g.behind)), 'number'],
  ['In flight', (g) => (hasLeases(g) ? count(g.inFlight) : none()), 'number wide'],
  ['Oldest has waited', waited, 'number wide'],
  ['Dead letters', (g) => (g.deadLetters > 0 ? link(links.deadLetters(g.name), count(g.deadLetters)) : 0), 'number wide'],
], groups, (g) => g.name);

export function groupPage(name) {
  const group = watch(path`groups/${name}`);
  return [
    heading(name, group.data && [stateOf(group.data), h('span', { class: 'buttons' }, switchButton(group.data))]),
    loaded(group, (g) => h('div', { class: 'page' }, groupParts(g))),
  ];
}

const groupParts = (g) => [
  !g.on && notice('bad', 'This group gets no messages.', sentence(g.reason ?? '')),
  tiles(
    g.broadcast ? tile('Lag', undefined, 'its members keep their own offsets') : tile('Lag', count(g.behind), `messages not yet ${hasLeases(g) ? 'acknowledged' : 'committed'}`),
    hasLeases(g) && tile('In flight', count(g.inFlight), `${g.fifo ? 'FIFO' : 'in any order'}, up to ${plural(g.maxRetries + 1, 'attempt')}`),
    tile('Oldest has waited', waited(g)),
    tile('Dead letters', count(g.deadLetters), g.deadLetters > 0 && link(links.deadLetters(g.name), 'list them'))),
  card('Lag by queue', null, lagTable(g.topics)),
  card('Members', null, g.members.length === 0 ? empty('No client is connected.') : table([
    ['Client id', (m) => h('bdi', {}, m.clientId), 'name'],
    ['Address', (m) => m.address ?? quiet('not connected'), 'whole'],
  ], g.members, (m) => m.clientId)),
];

function lagTable(topics) {
  const rows = topics.flatMap(({ topic, filter, leased, queues = [] }) => queues.map((queue, i) => ({ ...queue, topic, filter, leased, first: i === 0 })));
  if (rows.length === 0) return empty('The broker keeps no offsets for this group.');
  return table([
    ['Topic', (q) => q.first && [topicLink(q.topic), ' ', q.filter && q.filter !== '*' && h('bdi', { class: 'chip tag', title: 'Filter' }, q.filter)], 'name'],
    ['Queue', queueName, 'number'],
    ['Committed', (q) => count(q.offset), 'number wide'],
    ['End', (q) => count(q.max), 'number wide'],
    ['Lag', (q) => count(q.behind), 'number'],
    ['In flight', (q) => (q.leased ? count(q.inFlight) : none()), 'number wide'],
    ['Oldest has waited', waited, 'number'],
  ], rows, (q) => `${q.topic} ${queueName(q)}`);
}
