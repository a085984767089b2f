// The first page: is all well, what is coming, and how fast is it going?

import { watch } from '../api.js';
import { legend, lineChart } from '../charts.js';
import { h } from '../dom.js';
import { forecastCard } from '../forecast.js';
import { bytes, clock, compact, count, duration, overdue, plural, rate, sentence, since, sum } from '../format.js';
import { badge, card, columns, dueIn, empty, groupLink, link, loaded, none, quiet, table, tile, tiles } from '../widgets.js';

export function overviewPage() {
  const [status, activity, groups] = [watch('status'), watch('activity'), watch('groups', 5000)];
  const current = ({ data, error }) => (error ? undefined : data);
  return [
    h('h1', { class: 'unseen' }, 'Overview'),
    tiles(backlogTile(status), activityTiles(current(activity)), groupTiles(current(groups))),
    forecastCard(),
    columns(
      card('Messages a second', null, loaded(activity, rateChart)),
      card('Lateness', quiet('from due time to queue'), loaded(activity, latenessChart))),
    columns(
      card('Nodes', status.data && quiet(`commit log ${bytes(status.data.commitLogBytes - status.data.trimmedBytes)}`), loaded(status, nodeTable)),
      card('Backlog by level', null, loaded(status, backlogTable))),
  ];
}

const backlogsOf = ({ levels, timers }) => [...levels, { level: 0, ...timers }];

function backlogTile({ data: status, asOf, error }) {
  if (!status || error) return tile('Pending');
  const backlogs = backlogsOf(status);
  const pending = count(sum(backlogs, (b) => b.pending));
  const [first] = backlogs.map((b) => b.nextDue).filter(Boolean).sort((a, b) => since(b) - since(a));
  if (!first) return tile('Pending', pending, 'nothing is scheduled');
  const late = overdue(first, asOf) > 0;
  return tile('Pending', pending, [late ? 'oldest is ' : 'next is due ', dueIn(first, asOf)], late ? 'bad' : '');
}

const recentSamples = 5;

function activityTiles(activity) {
  if (!activity) return [tile('Delivering'), tile('Lateness, p99')];
  const recent = activity.samples.slice(-recentSamples);
  const mean = (of) => rate(sum(recent, of) / Math.max(recent.length, 1));
  const { count: released, p99Millis, maxMillis } = activity.lastMinute;
  return [
    tile('Delivering', mean((s) => s.delivered), `accepting ${mean((s) => s.accepted)}`),
    released > 0
      ? tile('Lateness, p99', duration(p99Millis), `last minute; worst ${duration(maxMillis)}`, p99Millis > 1000 ? 'warn' : '')
      : tile('Lateness, p99', undefined, 'none in the last minute'),
  ];
}

function groupTiles(groups) {
  if (!groups) return [tile('Consumer lag'), tile('Dead letters')];
  const lag = count(sum(groups, (g) => g.behind));
  const [slowest] = groups.filter((g) => g.behind > 0).sort((a, b) => b.behind - a.behind);
  const off = groups.filter((g) => !g.on);
  const dying = groups.filter((g) => g.deadLetters > 0);
  return [
    off.length > 0
      ? tile('Consumer lag', lag, [link('#/groups', plural(off.length, 'group')), ' switched off'], 'bad')
      : tile('Consumer lag', lag, slowest ? ['most in ', groupLink(slowest.name)] : 'no group is behind'),
    tile('Dead letters', count(sum(dying, (g) => g.deadLetters)),
      dying.length > 0 ? ['in ', link('#/dead-letters', plural(dying.length, 'group'))] : 'no group has any'),
  ];
}

// recentWindow pads the samples to one minute, two or five: the least that holds them.
function recentWindow(samples) {
  const slots = [60, 120].find((seconds) => samples.length <= seconds) ?? 300;
  return {
    padded: [...Array(Math.max(slots - samples.length, 0)), ...samples.slice(-slots)],
    ticks: [`${duration(slots * 1000)} ago`, duration(slots * 500), 'now'],
  };
}

function rateChart({ samples }) {
  const { padded, ticks } = recentWindow(samples);
  const fields = ['delivered', 'accepted', 'pulled'];
  return lineChart({
    name: 'Messages a second', series: fields.map((field) => padded.map((s) => s?.[field])), scale: compact, ticks,
    readout(slot) {
      const sample = padded.at(slot ?? -1);
      return [legend(fields.map((field) => [sentence(field), sample ? rate(sample[field]) : '–'])), slot >= 0 && sample && quiet(clock(sample.at))];
    },
  });
}

function latenessChart({ samples, lastMinute }) {
  const { padded, ticks } = recentWindow(samples);
  const fields = [['p50', 'p50Millis'], ['p99', 'p99Millis']];
  const valueOf = (lateness, field) => (lateness?.count > 0 ? lateness[field] : undefined);
  return lineChart({
    name: 'Lateness', series: fields.map(([, field]) => padded.map((s) => valueOf(s?.lateness, field))), scale: duration, ticks,
    readout(slot) {
      const lateness = slot === undefined ? lastMinute : padded[slot]?.lateness;
      return [
        legend(fields.map(([name, field]) => [name, lateness?.count > 0 ? duration(lateness[field]) : '–'])),
        quiet(slot === undefined ? 'last minute' : padded[slot] && clock(padded[slot].at)),
      ];
    },
  });
}

function nodeTable({ nodes, brokers }) {
  if (nodes.length === 0) return empty('This node is not in a cluster yet.');
  const furthest = ({ broker }) => Math.max(...nodes.filter((node) => node.broker === broker).map((node) => node.appliedIndex));
  const isReadOnly = ({ broker }) => brokers.some(({ name, mode }) => name === broker && mode === 'read-only');
  const brokerColumn = ['Broker', (node) => [node.broker, ' ', isReadOnly(node) && badge('warn', 'Read-only')], 'whole'];
  const stateOf = ({ reachable, draining }) => {
    if (!reachable) return badge('bad', 'Unreachable');
    return draining ? badge('warn', 'Draining') : badge('good', 'Up');
  };
  return table([
    ...(brokers.length > 1 ? [brokerColumn] : []),
    ['Address', (node) => h('span', { title: `Node ${node.id}` }, node.address), 'whole'],
    ['Role', ({ role }) => (role === 'leader' ? h('strong', {}, 'Leader') : sentence(role) || none())],
    ['State', stateOf],
    ['Entries behind', (node) => (node.reachable ? count(furthest(node) - node.appliedIndex) : none()), 'number'],
  ], nodes, (node) => node.id || node.address);
}

function backlogTable(status, asOf) {
  const used = backlogsOf(status).filter((b) => b.pending + b.delivered + b.cancelled > 0);
  if (used.length === 0) return empty('No delayed message has been sent yet.');
  return table([
    ['Level', (b) => b.level || 'Timers'],
    ['Delay', (b) => (b.level ? b.delay || quiet('retired') : quiet('any'))],
    ['Pending', (b) => count(b.pending), 'number'],
    ['Delivered', (b) => count(b.delivered), 'number wide'],
    ['Cancelled', (b) => count(b.cancelled), 'number wide'],
    ['Next due', (b) => dueIn(b.nextDue, asOf), 'number'],
  ], used, (b) => b.level);
}
