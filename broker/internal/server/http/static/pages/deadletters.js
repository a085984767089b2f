// What groups have given up on.

import { resendButton } from '../actions.js';
import { path, watch, withQuery } from '../api.js';
import { h } from '../dom.js';
import { count } from '../format.js';
import { here, links } from '../route.js';
import { card, empty, groupLink, heading, labels, link, loaded, pager, quiet, rowsEvery, table, topicLink, when } from '../widgets.js';

const pageRows = 50;

// Without a group's name, the page shows the first group that has any.
export function deadLettersPage(name) {
  return [heading('Dead letters'), loaded(watch('groups', 5000), (all) => {
    const groups = all.filter((g) => g.deadLetters > 0 || g.name === name);
    const shown = name || groups[0]?.name;
    if (!shown) return h('div', { class: 'card' }, empty('No group has given up on a message.'));
    return h('div', { class: 'page' },
      h('nav', { class: 'choice', 'aria-label': 'Groups' }, groups.map((g) =>
        h('a', { href: links.deadLetters(g.name), 'data-key': g.name, 'aria-current': g.name === shown && 'true' }, `${g.name} `, quiet(count(g.deadLetters))))),
      lettersCard(shown));
  })];
}

function lettersCard(group) {
  const page = watch(withQuery(path`groups/${group}/dead-letters`, { limit: pageRows, cursor: here().query.cursor }), rowsEvery());
  return card('Newest first', quiet('given up on by ', groupLink(group)), loaded(page, ({ letters, next }) => [
    letters.length === 0 ? empty('This group has no dead letters.') : table([
      ['Given up', (m) => when(m.died), 'whole'],
      ['Id', (m) => link(links.message(m.id, m.topic), h('code', { class: 'id' }, m.id))],
      ['Topic', (m) => topicLink(m.topic), 'wide'],
      ['Keys and tag', labels, 'wide'],
      ['Failures', (m) => count(m.failures), 'number wide'],
      [h('span', { class: 'unseen' }, 'Actions'), (m) => (m.resent ? quiet('sent again ', when(m.resent)) : resendButton(group, m, m.offsetId)), 'number'],
    ], letters, (m) => m.offsetId),
    pager(next),
  ]));
}
