// The search, which answers: where is my message, and why is it late?

import { h } from '../dom.js';
import { links } from '../route.js';
import { empty, heading, link, quiet } from '../widgets.js';
import { contentOf } from './content.js';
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
