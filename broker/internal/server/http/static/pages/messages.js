// The search, which answers: where is my message, and why is it late?

import { path, redraw, watch } from '../api.js';
import { h } from '../dom.js';
import { bytes } from '../format.js';
import { links } from '../route.js';
import { button, empty, heading, link, loaded, quiet } from '../widgets.js';
import { searchResults } from './life.js';

export function messagesPage({ q, topic }) {
  if (!q?.trim()) {
    return [heading('Messages'), h('div', { class: 'card' }, empty(
      'Search for a message’s id or one of its keys, in the box above, to see where it is and what each group has made of it.'))];
  }
  const scope = topic && quiet(`in ${topic} · `, link(links.message(q), 'search all topics'));
  return [
    heading(['Messages for ', h('bdi', {}, q)], scope),
    searchResults(q, topic, contentOf),
  ];
}

const opened = new Map(); // whether each message's content is shown, once the operator has chosen

function contentOf({ id, topic, offsetId }, byDefault) {
  const key = id || offsetId;
  const open = opened.get(key) ?? byDefault;
  const toggle = button(open ? 'Hide content' : 'Show content', () => {
    opened.set(key, !open);
    redraw();
  });
  return h('div', { class: 'content' }, toggle, open && loaded(watch(path`topics/${topic}/messages/${offsetId}`, 3_600_000), (m) => [
    h('pre', { tabindex: 0 }, m.text ?? hex(m.base64 ?? '')),
    h('p', { class: 'quiet' }, bytes(m.bodyBytes), m.base64 && ', binary', m.truncated && '; only the start is shown'),
    m.properties && h('dl', { class: 'properties' }, Object.entries(m.properties).map(([name, value]) => [h('dt', {}, name), h('dd', {}, value)])),
  ]));
}

const hex = (base64) => Array.from(atob(base64), (byte) => byte.charCodeAt(0).toString(16).padStart(2, '0')).join(' ');
