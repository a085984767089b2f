// Bar and line charts. They are laid out in percentages, so they fit any width,
// and a pointer or the arrow keys read off the values.

import { redraw } from './api.js';
import { h, svg } from './dom.js';

const pointedAt = new Map(); // the slot that each chart is being read at

// roundUp returns a top for the scale whose half is round too.
function roundUp(value) {
  const power = 10 ** Math.floor(Math.log10(Math.max(value, 2)));
  return [2, 4, 6, 8, 10].map((n) => n * power).find((top) => top >= value);
}

const percent = (share) => `${(100 * share).toFixed(2)}%`;

// frame draws the axes around some marks. readout gets the slot that is pointed
// at, or undefined.
function frame({ name, slots, top, scale, ticks, readout }, marks) {
  const slot = pointedAt.get(name);
  const pointAt = (to) => {
    pointedAt.set(name, to === undefined ? to : Math.min(Math.max(to, 0), slots - 1));
    redraw();
  };
  const plot = svg('svg', {
    class: 'plot', role: 'img', tabindex: 0, 'aria-label': `${name}. The arrow keys read the values.`,
    onpointermove({ clientX, currentTarget }) {
      const { left, width } = currentTarget.getBoundingClientRect();
      pointAt(Math.floor(((clientX - left) / width) * slots));
    },
    onkeydown(event) {
      const to = { ArrowLeft: (slot ?? slots) - 1, ArrowRight: (slot ?? -1) + 1, Home: 0, End: slots }[event.key];
      if (to === undefined) return;
      event.preventDefault();
      pointAt(to);
    },
    onpointerleave: () => pointAt(undefined),
    onblur: () => pointAt(undefined),
  },
  [0, 0.5, 1].map((y) => svg('line', { class: 'rule', x2: '100%', y1: percent(y), y2: percent(y) })),
  slot !== undefined && svg('rect', { class: 'pointer', x: percent(slot / slots), width: percent(1 / slots), height: '100%' }),
  marks);

  return h('figure', { class: 'chart' },
    h('figcaption', { 'aria-live': slot !== undefined && 'polite' }, readout(slot)),
    h('div', { class: 'scale', 'aria-hidden': 'true' }, [top, top / 2, 0].map((value) => h('span', {}, scale(value)))),
    plot,
    h('div', { class: 'ticks', 'aria-hidden': 'true' }, ticks.map((tick) => h('span', {}, h('span', {}, tick)))));
}

export function barChart({ values, ...axes }) {
  const top = roundUp(Math.max(...values));
  const slots = values.length;
  const bars = values.map((value, i) => {
    const height = Math.max(value / top, 0.015); // one message shows beside a million
    return value > 0 && svg('rect', {
      class: 'bar', rx: 2, x: percent((i + 0.12) / slots), width: percent(0.76 / slots), y: percent(1 - height), height: percent(height),
    });
  });
  return frame({ ...axes, slots, top }, svg('g', {}, bars));
}

// lineChart takes series of equally many values. An undefined one leaves a gap.
export function lineChart({ series, ...axes }) {
  const top = roundUp(Math.max(...series.flat().map((value) => value ?? 0)));
  const slots = series[0].length;
  // The h0 makes a dot of a value that has no neighbour.
  const outline = (values) => values.map((value, i) =>
    (value === undefined ? '' : `${values[i - 1] === undefined ? 'M' : 'L'}${i + 0.5} ${(100 - (100 * value) / top).toFixed(1)}h0`)).join('');
  return frame({ ...axes, slots, top }, svg('svg', { viewBox: `0 0 ${slots} 100`, preserveAspectRatio: 'none' },
    series.map((values, i) => svg('path', { class: `line series${i}`, d: outline(values) })).reverse()));
}

// legend names each series of a line chart, with a value.
export const legend = (entries) =>
  entries.map(([name, value], i) => h('span', { class: `legend series${i}` }, `${name} `, h('strong', {}, value)));
