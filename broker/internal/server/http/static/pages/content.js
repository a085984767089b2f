// What a producer put in a message.

import { path, redraw, watch } from '../api.js';
import { h } from '../dom.js';
import { bytes } from '../format.js';
import { may } from '../session.js';
import { button, loaded } from '../widgets.js';

const opened = new Map(); // whether each message's content is shown, once the operator has chosen

export function contentOf({ id, topic, offsetId }, byDefault) {
  if (!may.read(topic)) return undefined;
  const key = id || offsetId;
  const open = opened.get(key) ?? byDefault;
  const toggle = button(open ? 'Hide content' : 'Show content', () => {
    opened.set(key, !open);
    redraw();
  });
  const route = path`topics/${topic}/messages/${offsetId}`;
  return h('div', { class: 'content' }, toggle, open && loaded(watch(route, 3_600_000), (m) => [
    bodyOf(m, `api/${route}/body`),
    m.properties && h('dl', { class: 'properties' }, Object.entries(m.properties).map(([name, value]) => [h('dt', {}, name), h('dd', {}, value)])),
  ]));
}

// Much that is binary, such as protobuf with small numbers, is valid UTF-8 too.
const controls = /[^\P{Cc}\t\n\r]/u;

const maxHexBytes = 4096;

function bodyOf({ text = '', base64, bodyBytes, truncated }, href) {
  const binary = Boolean(base64) || controls.test(text);
  const raw = () => (base64 ? Array.from(atob(base64).slice(0, maxHexBytes), (c) => c.charCodeAt(0)) : [...new TextEncoder().encode(text).slice(0, maxHexBytes)]);
  return [
    h('pre', { tabindex: 0, role: 'group', 'aria-label': 'Body', class: binary && 'hex' }, binary ? hexDump(raw()) : text),
    h('p', { class: 'quiet' },
      bytes(bodyBytes), binary && ', binary', (binary ? bodyBytes > maxHexBytes : truncated) && '; only the start is shown', ' · ',
      h('a', { href, download: true }, 'Download')),
  ];
}

function hexDump(values) {
  const hex = (n, digits) => n.toString(16).padStart(digits, '0');
  const printable = (n) => (n >= 0x20 && n < 0x7f ? String.fromCharCode(n) : '.');
  return Array.from({ length: Math.ceil(values.length / 16) }, (_, i) => {
    const line = values.slice(16 * i, 16 * i + 16);
    return `${hex(16 * i, 4)}  ${line.map((n) => hex(n, 2)).join(' ').padEnd(47)}  ${line.map(printable).join('')}`;
  }).join('\n');
}
