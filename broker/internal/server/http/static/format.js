// Numbers and times, as people read them.

import { now } from './api.js';
import { wallClock, zoneAt } from './time.js';

const whole = new Intl.NumberFormat('en');
const short = new Intl.NumberFormat('en', { notation: 'compact', maximumSignificantDigits: 3 });

export const count = (n) => whole.format(n);
export const compact = (n) => short.format(n);
export const rate = (n) => `${count(n < 10 ? Math.round(n * 10) / 10 : Math.round(n))}/s`;
export const plural = (n, noun) => `${count(n)} ${noun}${n === 1 ? '' : 's'}`;
export const sum = (items, of) => items.reduce((total, item) => total + of(item), 0);
export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);

// explain makes a sentence of a Failure.
export const explain = ({ message }) => `${sentence(message).replace(/\.$/, '')}.`;

export function bytes(n) {
  const power = Math.min(Math.floor(Math.log2(Math.max(n, 1)) / 10), 4);
  return `${power ? (n / 1024 ** power).toFixed(1) : n} ${['B', 'KiB', 'MiB', 'GiB', 'TiB'][power]}`;
}

const units = [['d', 86_400], ['h', 3600], ['min', 60], ['s', 1]];

// duration gives at most two units, and keeps them on one line: 3.2 ms, 2 h 5 min.
export const duration = (millis) => spell(millis).replaceAll(' ', '\u00a0');

function spell(millis) {
  if (millis < 999.5) return `${Number(millis.toFixed(millis < 10 ? 1 : 0))} ms`;
  if (millis < 10_000) return `${Number((millis / 1000).toFixed(1))} s`;
  const seconds = Math.round(millis / 1000);
  const first = units.findIndex(([, size]) => seconds >= size);
  const [[name, size], [nextName, nextSize] = units[first]] = units.slice(first);
  const rest = Math.floor((seconds % size) / nextSize);
  return `${Math.floor(seconds / size)} ${name}${rest ? ` ${rest} ${nextName}` : ''}`;
}

// since is negative for a time that is still to come.
export const since = (time) => now() - new Date(time);

// Less than this may be the difference between the browser's clock and the node's.
const graceMillis = 5000;

// overdue is how long before asOf, when it was seen to be pending, a message fell
// due. It is 0 unless that is long enough to prove a delay.
export function overdue(time, asOf) {
  const millis = asOf - Date.parse(time);
  return millis > graceMillis ? millis : 0;
}

export function relative(time) {
  const millis = Math.round(since(time) / 1000) * 1000;
  if (millis === 0) return 'now';
  return millis < 0 ? `in ${duration(-millis)}` : `${duration(millis)} ago`;
}

// These are in the zone that the operator has chosen, and say which that is.
export const moment = (time) => `${wallClock(time)} ${zoneAt(time)}`;
export const clock = (time) => `${wallClock(time).slice(11, 19)} ${zoneAt(time)}`;

// queueName tells apart the queues of several Raft groups, which share their numbers.
export const queueName = ({ broker, id }) => (broker ? `${broker}/${id}` : id);
