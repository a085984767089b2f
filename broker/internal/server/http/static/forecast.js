// The chart of what falls due, for the cluster or for one topic.

import { watch, withQuery } from './api.js';
import { barChart } from './charts.js';
import { h } from './dom.js';
import { clock, compact, count, plural, sum } from './format.js';
import { here } from './route.js';
import { card, choice, loaded, quiet } from './widgets.js';

const spans = new Map([
  ['minute', { everyMillis: 2000, step: 'second', ticks: ['now', '15 s', '30 s', '45 s', '60 s'] }],
  ['hour', { everyMillis: 5000, step: 'minute', ticks: ['now', '15 min', '30 min', '45 min', '60 min'] }],
  ['day', { everyMillis: 15_000, step: 'half hour', ticks: ['now', '6 h', '12 h', '18 h', '24 h'] }],
]);

const amount = (buckets) => h('strong', {},
  buckets.some((b) => b.estimated) && 'about ', plural(sum(buckets, (b) => b.count), 'message'));

export function forecastCard(topic) {
  const span = spans.has(here().query.span) ? here().query.span : 'hour';
  const { everyMillis, step, ticks } = spans.get(span);
  const forecast = watch(withQuery('forecast', { span, topic }), everyMillis);

  return card('Falling due', choice('span', span, { minute: 'Minute', hour: 'Hour', day: 'Day' }),
    loaded(forecast, ({ buckets, overdue }) => barChart({
      name: 'Falling due', values: buckets.map((b) => b.count), scale: compact, ticks,
      readout: (slot) => (slot < buckets.length
        ? h('span', {}, amount([buckets[slot]]), ` in the ${step} from ${clock(buckets[slot].from)}`)
        : [h('span', {}, amount(buckets), ` in the next ${span}`), overdue.count > 0 && quiet(`${count(overdue.count)} due now`)]),
    })));
}
