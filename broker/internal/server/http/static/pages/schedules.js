// The list of recurring schedules, and one of them.

import { addButton, missedPolicies, scheduleButtons } from '../actions/schedules.js';
import { path, watch, withQuery } from '../api.js';
import { h } from '../dom.js';
import { count, sentence } from '../format.js';
import { filterBox } from '../lists.js';
import { here, links, varied } from '../route.js';
import { toTheSecond } from '../time.js';
import {
  badge, buttons, card, columns, dueIn, empty, heading, labels, link, loaded, none, notice, pager, quiet, settings, table, tile, tiles, topicLink, when, withClock,
} from '../widgets.js';

const pageRows = 50;

const tones = { active: 'good', blocked: 'bad', paused: 'warn' };
const stateOf = ({ state }) => badge(tones[state] ?? '', sentence(state));

// Go writes an hour as 1h0m0s.
const repeats = ({ every, cron, zone }) => (every ? `Every ${every.replaceAll(/(?<=[hm])0[ms]/g, '')}` : [h('code', {}, cron), ' ', quiet(zone ?? 'UTC')]);

// There may be a million schedules, so the broker filters them and gives their order.
export function schedulesPage() {
  const { topic, filter, cursor } = here().query;
  const page = watch(withQuery('schedules', { topic, prefix: filter?.trim(), cursor, limit: pageRows }));
  return [
    heading('Schedules', topic && quiet(`of ${topic} · `, link(varied({ topic: '', cursor: '' }), 'show all')), buttons(addButton(topic))),
    card('By name', filterBox('Name starts with'), loaded(page, ({ schedules, next }, asOf) => [
      schedules.length === 0 ? empty(filter ? `No name starts with “${filter}”.` : 'There are no schedules here.') : table([
        ['Schedule', (s) => link(links.schedule(s.name), s.name), 'name'],
        ['State', stateOf],
        ['Topic', (s) => topicLink(s.topic), 'name'],
        ['Repeats', repeats],
        ['Sent', (s) => count(s.sent), 'number'],
        ['Next', (s) => withClock(dueIn(s.next?.[0], asOf), s.next?.[0]), 'number'],
      ], schedules, (s) => s.name),
      pager(next),
    ])),
  ];
}

export function schedulePage(name) {
  const schedule = watch(path`schedules/${name}`);
  return [
    heading(name, schedule.data && [stateOf(schedule.data), scheduleButtons(schedule.data)]),
    loaded(schedule, (s, asOf) => h('div', { class: 'page' }, scheduleParts(s, asOf))),
  ];
}

const scheduleParts = ({ next = [], ...s }, asOf) => [
  s.reason && notice('bad', 'Its messages wait.', sentence(s.reason)),
  tiles(
    tile('Next', dueIn(next[0], asOf), next[0] && toTheSecond(next[0])),
    tile('Sent', count(s.sent), s.last && ['the last was due ', when(s.last)]),
    tile('Skipped', count(s.skipped), 'in a pause, or after an outage')),
  columns(
    card('Settings', null, settings(
      ['Topic', topicLink(s.topic)],
      ['Repeats', repeats(s)],
      s.start && ['Start', toTheSecond(s.start)],
      s.end && ['End', toTheSecond(s.end)],
      s.count && ['Messages in all', count(s.count)],
      ['Missed times', missedPolicies[s.missed ?? 'all']],
      ['Keys and tag', s.keys || s.tag ? labels(s) : none()],
      s.body && ['Body', h('bdi', { class: 'verbatim' }, s.body)],
      s.bodyBase64 && ['Body', quiet('binary')])),
    card('Next times', null, next.length === 0 ? empty('None is planned.') : table([
      ['Time', toTheSecond, 'whole'],
      ['Due', (time) => dueIn(time, asOf), 'number'],
    ], next, String))),
];
