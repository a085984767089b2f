// The zone in which times are shown and typed, and the reading of what is typed.

import { Failure, now, redraw } from './api.js';

const minuteMillis = 60_000;
const dayMillis = 86_400_000;

let utc = localStorage.getItem('zone') === 'UTC';

export const isUTC = () => utc;
export const zoneName = () => (utc ? 'UTC' : Intl.DateTimeFormat().resolvedOptions().timeZone);

export function chooseUTC(chosen) {
  utc = chosen;
  localStorage.setItem('zone', utc ? 'UTC' : 'local');
  redraw();
}

const offsetAt = (time) => (utc ? 0 : -new Date(time).getTimezoneOffset() * minuteMillis);

// wallClock is what the zone's clocks show, such as 2030-01-02 15:04:05.678.
export const wallClock = (time) => new Date(new Date(time).getTime() + offsetAt(time)).toISOString().slice(0, -1).replace('T', ' ');

// zoneAt is UTC, or an offset such as +01:00.
export function zoneAt(time) {
  const offset = offsetAt(time);
  return offset === 0 ? 'UTC' : (offset < 0 ? '-' : '+') + new Date(Math.abs(offset)).toISOString().slice(11, 16);
}

// instantsOf returns each time at which the zone's clocks show what UTC's do at wall.
const instantsOf = (wall) => [...new Set([offsetAt(wall - dayMillis), offsetAt(wall + dayMillis)])]
  .filter((offset) => offsetAt(wall - offset) === offset)
  .map((offset) => wall - offset);

export const toTheSecond = (time) => `${wallClock(time).slice(0, 19)} ${zoneAt(time)}`;

// editable writes a time for a field. It names the zone only if it must, since an offset
// that is left behind when the date is changed may be the wrong one.
export function editable(time) {
  if (!time) return '';
  const wall = wallClock(time).slice(0, 19);
  return instantsOf(Date.parse(`${wall.replace(' ', 'T')}Z`)).length === 1 ? wall : toTheSecond(time);
}

const unitMillis = { ms: 1, s: 1000, m: minuteMillis, h: 3_600_000, d: dayMillis };
const durationPart = /(\d+(?:\.\d+)?)(ms|[smhd])/g;

export const isDuration = (text) => text !== '' && text.replaceAll(durationPart, '') === '';

const millisOf = (text) => [...text.matchAll(durationPart)].reduce((total, [, number, unit]) => total + number * unitMillis[unit], 0);

// durationText writes a duration for a field, or nothing for 0.
export function durationText(millis) {
  const [unit, size] = Object.entries(unitMillis).findLast(([, each]) => millis % each === 0);
  return millis > 0 ? `${millis / size}${unit}` : '';
}

// readTime returns the time that a text stands for, or throws. A duration counts from now,
// backwards if direction is -1. As on the command line, a time without a zone is refused if
// the clocks show it twice or never.
export function readTime(text, direction = 1) {
  const typed = text.trim();
  const time = new Date(isDuration(typed) ? now() + direction * millisOf(typed) : readDate(typed));
  if (!(time.getUTCFullYear() <= 9999)) throw new Failure(`“${typed}” is not a time such as 2030-01-31 09:00, or a duration such as 90m or 2d`);
  return time;
}

// readDate returns NaN for a text that is no date.
function readDate(text) {
  const [, day, minute, seconds = ':00', zone] = /^(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d)(:\d\d(?:\.\d+)?)? ?(Z|UTC|[+-]\d\d(?::?\d\d)?)?$/.exec(text.toUpperCase()) ?? [];
  const wall = Date.parse(`${day}T${minute}${seconds}Z`);
  if (Number.isNaN(wall) || !new Date(wall).toISOString().startsWith(day)) return NaN; // browsers take 30 February for March
  if (zone) {
    const [, sign = '+', hours = '00', minutes = '00'] = /([+-])(\d\d):?(\d\d)?/.exec(zone) ?? [];
    return Date.parse(`${day}T${minute}${seconds}${sign}${hours}:${minutes}`);
  }
  const instants = instantsOf(wall);
  if (instants.length === 0) throw new Failure(`“${text}” does not exist in ${zoneName()}, as the clocks go forward then; add a zone, or choose another time`);
  if (instants.length > 1) throw new Failure(`“${text}” comes twice in ${zoneName()}, as the clocks go back then; write ${instants.map(toTheSecond).join(' or ')}`);
  return instants[0];
}

// readDue returns a due time as the API takes it. A delay stays one, so that it counts from the leader's clock.
export const readDue = (text) => (isDuration(text.trim()) ? { after: text.trim() } : { at: readTime(text) });
