// The list of topics, and one topic.

import { sendButton } from '../actions/messages.js';
import { createButton, maxAgeButton, pauseButton, rateButton } from '../actions/topics.js';
import { path, watch, withQuery } from '../api.js';
import { h } from '../dom.js';
import { forecastCard } from '../forecast.js';
import { count, duration, plural, queueName, rate } from '../format.js';
import { filterBox, namedList, timeValue } from '../lists.js';
import { here } from '../route.js';
import { may, ownerOf } from '../session.js';
import { toTheSecond } from '../time.js';
import {
  badge, buttons, card, choice, columns, dueIn, empty, groupLink, heading, joined, link, loaded, none, settings, table, tile, tiles, topicLink, when,
} from '../widgets.js';
import { pendingCard } from './pending.js';

const restrictions = ({ readable, writable, paused, releaseRate }) => [
  !readable && badge('warn', 'Not readable'), !writable && badge('warn', 'Not writable'),
  paused && badge('warn', 'Paused'), releaseRate > 0 && badge('info', `Up to ${rate(releaseRate)}`),
];

export const watchTopics = () => watch('topics', 5000);

export function topicsPage() {
  const kind = here().query.kind === 'groups' ? 'groups' : '';
  return [
    heading('Topics', buttons(createButton())),
    card(may.monitor() ? 'All topics' : 'Your topics', [choice('kind', kind, { '': 'Application', groups: 'Retry and dead-letter' }), filterBox('Filter topics')],
      loaded(watchTopics(), (all, asOf) => {
        const topics = all.filter(({ name }) => Boolean(ownerOf(name)) === Boolean(kind));
        if (topics.length > 0) return topicList(topics, asOf);
        return empty(may.monitor() ? 'There is none yet.' : 'There is none that you have a right to.');
      })),
  ];
}

const topicList = (topics, asOf) => namedList([
  ['Topic', (t) => [topicLink(t.name), ' ', restrictions(t)], 'name', (t) => t.name.toLowerCase()],
  ['Groups', ({ groups }) => (groups.length > 3 ? plural(groups.length, 'group') : groupLinks(groups)), 'name'],
  ['Queues', (t) => count(t.queueCount), 'number', (t) => t.queueCount],
  ['Pending', (t) => count(t.pending), 'number', (t) => t.pending],
  ['Stored', (t) => count(t.messages), 'number', (t) => t.messages],
  ['Next due', (t) => dueIn(t.nextDue, asOf), 'number', (t) => timeValue(t.nextDue)],
], topics);

const groupLinks = (groups) => (groups.length > 0 ? joined(groups.map(groupLink), ', ') : none());

export function topicPage(name) {
  const topic = watch(path`topics/${name}`);
  return [
    heading(name, topic.data && [restrictions(topic.data), buttons(sendButton(name))]),
    loaded(topic, (t, asOf) => h('div', { class: 'page' }, topicParts(t, asOf))),
  ];
}

const topicParts = (t, asOf) => [
  tiles(
    tile('Pending', count(t.pending)),
    tile('Next due', dueIn(t.nextDue, asOf), t.nextDue && toTheSecond(t.nextDue)),
    tile('Stored', count(t.messages), `of ${count(t.total)} ever`)),
  forecastCard(t.name),
  pendingCard(t),
  columns(
    card('Settings', null, settings(
      ['Releases', t.paused ? 'Paused' : 'Running', pauseButton(t)],
      ['Release rate', t.releaseRate > 0 ? `Up to ${rate(t.releaseRate)} in each Raft group` : 'No limit', rateButton(t)],
      ['Maximum age', t.maxAgeMillis > 0 ? duration(t.maxAgeMillis) : 'None', maxAgeButton(t)],
      ['Groups', groupLinks(t.groups)],
      ['Schedules', link(withQuery('#/schedules', { topic: t.name }), 'Those of this topic')])),
    card('Queues', null, table([
      ['Queue', queueName],
      ['First offset', (q) => count(q.min), 'number'],
      ['Next offset', (q) => count(q.max), 'number'],
      ['Last message', (q) => when(q.lastStored), 'number'],
    ], t.queues ?? [], queueName))),
];
