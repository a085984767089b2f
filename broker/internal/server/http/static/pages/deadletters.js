// What groups have given up on.

import { letterButtons, resendButton } from '../actions/letters.js';
import { path, redraw, watch, withQuery } from '../api.js';
import { h } from '../dom.js';
import { count } from '../format.js';
import { here, links } from '../route.js';
import { may } from '../session.js';
import {
  actionsTitle, card, empty, groupLink, heading, labels, link, loaded, pager, quiet, rowsEvery, table, topicLink, when, withClock,
} from '../widgets.js';

const pageRows = 50;

// Without a group's name, the page goes to the first group whose letters need someone.
export function deadLettersPage(name) {
  return [heading('Dead letters'), loaded(watch('groups'), (all) => {
    const groups = all.filter((g) => g.deadLetters + g.resent > 0 || g.name === name);
    if (!name && groups.length === 0) return h('div', { class: 'card' }, empty('No group has a dead letter.'));
    if (!name) return location.replace(links.deadLetters((groups.find((g) => g.deadLetters > 0) ?? groups[0]).name)); // and stays when its last has gone
    return h('div', { class: 'page' },
      h('nav', { class: 'choice', 'aria-label': 'Groups' }, groups.map((g) =>
        h('a', { href: links.deadLetters(g.name), 'data-key': g.name, 'aria-current': g.name === name && 'true' }, `${g.name} `, quiet(count(g.deadLetters))))),
      lettersCard(name));
  })];
}

const selection = new Set(); // of offset ids
addEventListener('hashchange', () => selection.clear());

const selector = (label, ids) => h('input', {
  type: 'checkbox', 'aria-label': label, checked: ids.every((id) => selection.has(id)),
  onchange({ target }) {
    for (const id of ids) selection[target.checked ? 'add' : 'delete'](id);
    redraw();
  },
});

function lettersCard(group) {
  const page = watch(withQuery(path`groups/${group}/dead-letters`, { limit: pageRows, cursor: here().query.cursor }), rowsEvery());
  const ids = page.data?.letters.map((m) => m.offsetId) ?? [];
  const selecting = [selector('Select this page', ids), (m) => selector(`Select ${m.id}`, [m.offsetId]), 'select'];
  const actions = ids.length > 0 && letterButtons(group, ids.filter((id) => selection.has(id)), () => selection.clear());
  return card('Newest first', [quiet('given up on by ', groupLink(group)), actions],
    loaded(page, ({ letters, next }) => [
      letters.length === 0 ? empty(here().query.cursor ? 'There are no older ones.' : 'This group has no dead letters.') : table([
        ...(may.manageGroup(group) ? [selecting] : []),
        ['Given up', (m) => withClock(when(m.died), m.died), 'whole'],
        ['Id', (m) => link(links.message(m.id, m.topic), h('code', { class: 'id' }, m.id))],
        ['Topic', (m) => topicLink(m.topic), 'name'],
        ['Keys and tag', labels],
        ['Failures', (m) => count(m.failures), 'number'],
        [actionsTitle(), (m) => (m.resent ? quiet('sent again ', when(m.resent)) : resendButton(group, m, m.offsetId)), 'number'],
      ], letters, (m) => m.offsetId),
      pager(next),
    ]));
}
