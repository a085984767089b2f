// The list of consumer groups, and one group with its lag and members.

import { policyButton, removeWebhookButton, resetButton, switchButton, webhookButton } from '../actions/groups.js';
import { path, watch } from '../api.js';
import { h } from '../dom.js';
import { count, duration, plural, queueName, sentence, since } from '../format.js';
import { filterBox, namedList, timeValue } from '../lists.js';
import { links } from '../route.js';
import { may } from '../session.js';
import {
  badge, buttons, card, columns, empty, groupLink, heading, link, loaded, none, notice, quiet, settings, table, tile, tiles, topicLink,
} from '../widgets.js';

function stateOf(g) {
  if (!g.on) return badge('bad', 'Switched off');
  if (g.webhook) return g.webhook.failure ? badge('warn', 'Webhook failing') : badge('good', 'Webhook');
  if (g.members.length > 0) return badge('good', g.broadcast ? 'Broadcasting' : 'Consuming');
  return hasLeases(g) ? badge('', 'Uses leases') : badge(g.behind > 0 ? 'warn' : '', 'No members'); // a receiver need not be a member
}

const waited = ({ oldest }) => (oldest ? duration(Math.max(Math.round(since(oldest) / 1000), 1) * 1000) : none());

// Only consumers that take leases tell the broker what they are working on.
const hasLeases = ({ topics }) => topics.some((t) => t.leased);

export function groupsPage() {
  return [
    heading('Groups', buttons(webhookButton())),
    card(may.monitor() ? 'All groups' : 'Your groups', filterBox('Filter groups'), loaded(watch('groups'), (groups) => {
      if (groups.length > 0) return groupList(groups);
      return empty(may.monitor() ? 'No consumer has connected yet. A group appears with its first member.' : 'There is none that you have a right to.');
    })),
  ];
}

const groupList = (groups) => namedList([
  ['Group', (g) => groupLink(g.name), 'name', (g) => g.name.toLowerCase()],
  ['State', stateOf],
  ['Members', (g) => count(g.members.length), 'number', (g) => g.members.length],
  ['Lag', (g) => (g.broadcast ? none() : count(g.behind)), 'number', (g) => (g.broadcast ? 0 : g.behind)],
  ['In flight', (g) => (hasLeases(g) ? count(g.inFlight) : none()), 'number', (g) => g.inFlight],
  ['Oldest has waited', waited, 'number', (g) => timeValue(g.oldest)],
  ['Dead letters', (g) => (g.deadLetters > 0 ? link(links.deadLetters(g.name), count(g.deadLetters)) : 0), 'number', (g) => g.deadLetters],
], groups);

export function groupPage(name) {
  const group = watch(path`groups/${name}`);
  return [
    heading(name, group.data && [stateOf(group.data), buttons(resetButton(group.data), switchButton(group.data))]),
    loaded(group, (g) => h('div', { class: 'page' }, groupParts(g))),
  ];
}

const groupParts = (g) => [
  !g.on && notice('bad', 'This group gets no messages.', sentence(g.reason ?? '')),
  g.webhook?.failure && notice('warn', 'The last request to its webhook failed.', h('bdi', {}, sentence(g.webhook.failure))),
  g.dropped > 0 && notice('warn', `${plural(g.dropped, 'message')} dropped.`, 'That many were ever removed while this group waited for them.'),
  tiles(
    g.broadcast ? tile('Lag', undefined, 'its members keep their own offsets') : tile('Lag', count(g.behind), `messages not yet ${hasLeases(g) ? 'acknowledged' : 'committed'}`),
    hasLeases(g) && tile('In flight', count(g.inFlight), `under a lease; ${plural(g.redelivered, 'lease')} ever expired`),
    tile('Oldest has waited', waited(g)),
    tile('Dead letters', count(g.deadLetters), g.deadLetters > 0 && link(links.deadLetters(g.name), 'list them'))),
  card('Lag by queue', null, lagTable(g.topics)),
  columns(
    card('Settings', null, settings(
      ['Retry policy', policyOf(g), policyButton(g)],
      ['Webhook', g.webhook ? webhookOf(g.webhook) : 'None', webhookButton(g), removeWebhookButton(g)])),
    card('Members', null, g.members.length === 0 ? empty('No client is connected.') : table([
      ['Client id', (m) => h('bdi', {}, m.clientId), 'name'],
      ['Address', (m) => m.address ?? quiet('not connected'), 'whole'],
    ], g.members, (m) => m.clientId))),
];

const policyOf = (g) => h('span', { class: 'lines' },
  h('span', {}, g.limitsPulls || hasLeases(g) ? `Up to ${plural(g.maxRetries + 1, 'attempt')}` : 'Each consumer’s own limit', g.fifo && ', in order (FIFO)'),
  quiet(g.delays ? `Delays: ${g.delays.replaceAll(',', ', ')}` : 'Default delays'));

const webhookOf = ({ topic, origin, timeoutMillis, concurrency }) => h('span', { class: 'lines' },
  h('span', {}, topicLink(topic), ' to ', h('bdi', {}, origin)),
  quiet(`Up to ${plural(concurrency, 'request')} at once, of up to ${duration(timeoutMillis)}`));

function lagTable(topics) {
  const rows = topics.flatMap(({ topic, filter, leased, queues = [] }) => queues.map((queue, i) => ({ ...queue, topic, filter, leased, first: i === 0 })));
  if (rows.length === 0) return empty('The broker keeps no offsets for this group.');
  return table([
    ['Topic', (q) => [topicLink(q.topic), ' ', q.first && q.filter && q.filter !== '*' && h('bdi', { class: 'chip tag', title: 'Filter' }, q.filter)], 'name'],
    ['Queue', queueName, 'number'],
    ['Committed', (q) => count(q.offset), 'number'],
    ['End', (q) => count(q.max), 'number'],
    ['Lag', (q) => count(q.behind), 'number'],
    ['In flight', (q) => (q.leased ? count(q.inFlight) : none()), 'number'],
    ['Oldest has waited', waited, 'number'],
  ], rows, (q) => `${q.topic} ${queueName(q)}`);
}
