// The first page: is all well, what is coming, and how fast is it going?

import { watch } from '../api.js';
import { legend, lineChart } from '../charts.js';
import { h } from '../dom.js';
import { forecastCard } from '../forecast.js';
import { bytes, clock, compact, count, duration, overdue, plural, rate, sentence, since, sum } from '../format.js';
import { watchStatus } from '../health.js';
import { may } from '../session.js';
import { card, columns, dueIn, empty, groupLink, isStale, leavesOut, link, loaded, quiet, table, tile, tiles } from '../widgets.js';
import { nodeTable } from './cluster.js';
import { watchTopics } from './topics.js';

export function overviewPage() {
  const [status, groups] = [watchStatus(), watch('groups', 5000)];
  const title = h('h1', { class: 'unseen' }, 'Overview');
  const groupTiles = [watchedTile('Largest lag', groups, lagFigure), watchedTile('Dead letters', groups, deadLetterFigure)];
  if (!may.monitor()) {
    return [title, tiles(watchedTile('Pending in your topics', watchTopics(), pendingFigure), groupTiles), forecastCard()];
  }
  const activity = watch('activity');
  return [
    title,
    tiles(
      watchedTile('Pending', status, (s, asOf) => pendingFigure(backlogsOf(s), asOf)),
      watchedTile('Delivering', activity, rateFigure), watchedTile('Lateness, p99', activity, latenessFigure), groupTiles),
    forecastCard(),
    columns(
      card('Messages a second', null, loaded(activity, rateChart)),
      card('Lateness', quiet('from due time to queue'), loaded(activity, latenessChart))),
    columns(
      card('Nodes', status.data && quiet(`commit log ${bytes(status.data.commitLogBytes - status.data.trimmedBytes)}`),
        loaded({ ...status, missing: undefined }, (s) => nodeTable(s))), // it lists the nodes of every Raft group
      card('Backlog by level', null, loaded(status, backlogTable))),
  ];
}

// watchedTile shows only a current figure. figureOf returns its value, a note and a tone.
function watchedTile(name, watched, figureOf) {
  if (isStale(watched)) return tile(name, undefined, 'not known now');
  if (!watched.data) return tile(name, undefined, h('span', { class: 'loading' }, 'Loading…'));
  const [value, note, tone] = figureOf(watched.data, watched.asOf);
  return tile(name, value, [note, leavesOut(watched)], tone);
}

const backlogsOf = ({ levels, timers }) => [...levels, { level: 0, ...timers }];

// pendingFigure adds up levels or topics.
function pendingFigure(backlogs, asOf) {
  const pending = count(sum(backlogs, (b) => b.pending));
  const [first] = backlogs.map((b) => b.nextDue).filter(Boolean).sort((a, b) => since(b) - since(a));
  if (!first) return [pending, 'nothing is scheduled'];
  const late = overdue(first, asOf) > 0;
  return [pending, [late ? 'oldest is ' : 'next is due ', dueIn(first, asOf)], late ? 'bad' : ''];
}

const recentSamples = 5;

function rateFigure({ samples }) {
  const recent = samples.slice(-recentSamples);
  const mean = (of) => rate(sum(recent, of) / Math.max(recent.length, 1));
  return [mean((s) => s.delivered), `accepting ${mean((s) => s.accepted)}`];
}

function latenessFigure({ lastMinute: { count: released, p99Millis, maxMillis } }) {
  if (released === 0) return [undefined, 'none in the last minute'];
  return [duration(p99Millis), `last minute; worst ${duration(maxMillis)}`, p99Millis > 1000 ? 'warn' : ''];
}

function lagFigure(groups) {
  const [slowest, ...others] = groups.filter((g) => g.behind > 0 && !g.broadcast).sort((a, b) => b.behind - a.behind);
  const off = groups.filter((g) => !g.on).length;
  return [count(slowest?.behind ?? 0), [
    slowest ? ['in ', groupLink(slowest.name)] : 'no group is behind',
    others.length > 0 && ['; ', link('#/groups?sort=-Lag', `${count(others.length)} more`), ' behind'],
    off > 0 && h('span', { class: 'caveat' }, `${plural(off, 'group')} switched off`),
  ]];
}

function deadLetterFigure(groups) {
  const having = groups.filter((g) => g.deadLetters > 0);
  return [count(sum(having, (g) => g.deadLetters)), having.length > 0 ? ['in ', link('#/dead-letters', plural(having.length, 'group'))] : 'none needs anyone'];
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

function backlogTable(status, asOf) {
  const used = backlogsOf(status).filter((b) => b.pending + b.delivered + b.cancelled > 0);
  if (used.length === 0) return empty('No delayed message has been sent yet.');
  return table([
    ['Level', (b) => b.level || 'Timers'],
    ['Delay', (b) => (b.level ? b.delay || quiet('retired') : quiet('any'))],
    ['Pending', (b) => count(b.pending), 'number'],
    ['Delivered', (b) => count(b.delivered), 'number'],
    ['Cancelled', (b) => count(b.cancelled), 'number'],
    ['Next due', (b) => dueIn(b.nextDue, asOf), 'number'],
  ], used, (b) => b.level);
}
