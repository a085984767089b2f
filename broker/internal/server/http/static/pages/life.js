// The results of a search: each message's life, and what each group has made of it.

import { resendButton } from '../actions/letters.js';
import { amendButtons } from '../actions/messages.js';
import { watch, withQuery } from '../api.js';
import { h } from '../dom.js';
import { duration, moment, plural, queueName, relative, sentence, since } from '../format.js';
import { here, links } from '../route.js';
import { badge, dueIn, empty, groupLink, joined, labels, link, loaded, pager, quiet, table, topicLink, when } from '../widgets.js';

const pageLives = 50;

// contentOf draws a message's body, given its life and whether to show that unasked.
export function searchResults(q, topic, contentOf) {
  const { cursor } = here().query;
  return loaded(watch(withQuery('search', { q, topic, limit: pageLives, cursor })), ({ lives, next }, asOf) => h('div', { class: 'page' },
    lives.length === 0 && !next && h('div', { class: 'card' }, empty(cursor
      ? 'There are no more.'
      : 'No message has this id or key. It must match exactly, and retention may have removed an old message.')),
    lives.map((life) => lifeCard(life, asOf, lives.length === 1, contentOf)),
    (cursor || next) && h('nav', { class: 'card', 'data-key': 'pages', 'aria-label': 'Pages' }, pager(next))));
}

function lifeCard(life, asOf, alone, contentOf) {
  const [tone, state, summary] = verdictOf(life);
  const id = life.id || life.offsetId;
  return h('article', { class: 'card life', 'data-key': `${id} ${life.accepted}` },
    h('header', {}, h('h2', {}, badge(tone, state), ' ', summary), amendButtons(life.topic, life)),
    h('p', { class: 'facts' },
      joined([
        link(links.message(id, life.topic), h('code', {}, id)),
        topicLink(life.topic),
        life.offset >= 0 && quiet(`queue ${queueName({ broker: life.broker, id: life.queue })}, offset ${life.offset}`),
      ], '·'),
      labels(life)),
    timeline(life),
    life.groups.length > 0 && groupTable(life, asOf),
    contentOf(life, alone && state !== 'Dropped'));
}

const holds = {
  restored: 'The cluster was restored, and releases nothing until it is resumed.',
  paused: 'Its topic is paused, and releases nothing until it is resumed.',
  'rate limited': 'It is due, and waits for its turn under its topic’s release rate.',
};

const headlines = { 'waiting': 'Delivered', 'dead-lettered': 'Dead letter' };

// verdictOf returns a tone, a state and the answer in one sentence.
function verdictOf({ state, due, lateMillis, hold, fate, summary }) {
  switch (state) {
    case 'pending':
      if (hold) return ['warn', 'Held', holds[hold]];
      return lateMillis > 1000
        ? ['bad', 'Overdue', `It fell due ${duration(lateMillis)} ago, and the leader has not released it yet.`]
        : ['info', 'Pending', `It is due ${since(due) > 0 ? 'now' : relative(due)}.`];
    case 'undecided':
      return ['warn', 'Undecided', 'Its producer has neither committed nor rolled back its transaction.'];
    case 'cancelled':
      return ['', 'Cancelled', 'It will never be delivered.'];
    default:
      return [fate ? tones[fate] ?? '' : 'info', headlines[fate] ?? sentence(fate ?? state), summary];
  }
}

function timeline({ state, accepted, due, delivered, cancelled, lateMillis }) {
  const step = (name, time, reached, note) => h('li', { class: reached ? 'reached' : '' },
    h('strong', {}, name), time ? [h('span', {}, moment(time)), quiet(note || when(time))] : quiet(reached ? 'time no longer kept' : 'not yet'));
  const lateness = () => {
    if (new Date(due) < new Date(accepted)) return 'its due time had passed when it was accepted';
    return lateMillis > 0 ? `${duration(lateMillis)} after it was due` : 'on time';
  };
  return h('ol', { class: 'timeline' },
    step('Accepted', accepted, true),
    due && state !== 'cancelled' && step('Due', due, state === 'delivered' || since(due) >= 0),
    state === 'cancelled'
      ? step('Cancelled', cancelled, true)
      : step('Delivered', delivered, state === 'delivered', due && lateness()));
}

const tones = { 'consumed': 'good', 'waiting': 'info', 'in flight': 'info', 'retrying': 'warn', 'dead-lettered': 'bad', 'dropped': 'bad', 'not known': 'warn' };

const groupTable = (life, asOf) => table([
  ['Group', (g) => groupLink(g.group), 'name'],
  ['Outcome', (g) => badge(tones[g.fate] ?? '', sentence(g.fate))],
  ['Why', (g) => joined([reasonOf(g, asOf), g.failures > 0 && `${plural(g.failures, 'failure')}.`, g.resent && ['Sent again ', when(g.resent), '.']], ' '), 'prose'],
  [h('span', { class: 'unseen' }, 'Actions'), (g) => g.fate === 'dead-lettered' && resendButton(g.group, life, life.id), 'number'],
], life.groups, (g) => g.group);

function reasonOf({ fate, obstacle, ahead, since: from, detail, nextRetry, died }, asOf) {
  switch (obstacle ?? fate) {
    case 'switched off': return ['The group is switched off', detail && `: ${detail}`, '.'];
    case 'not readable': return 'The topic does not allow reading.';
    case 'no members': return 'No member of the group is subscribed to the topic.';
    case 'behind': return `The group has ${plural(ahead, 'message')} to commit before it.`;
    case 'next': return from ? ['It is next, or a member is handling it, since ', when(from), '.'] : 'It is next to be handed out.';
    case 'in flight': return [from && ['A consumer got it ', when(from), '. '],
      nextRetry ? ['Unless it is acknowledged, its lease ends ', dueIn(nextRetry, asOf), '.'] : 'Its lease is renewed.'];
    case 'retrying': return ['The next try is ', dueIn(nextRetry, asOf), '.'];
    case 'dead-lettered': return ['The group gave up ', when(died), '.'];
    case 'filtered out': return ['The filter ', h('code', {}, detail), ' does not select it.'];
    case 'skipped':
    case 'not known':
    case 'dropped': return `${sentence(detail ?? fate)}.`;
    case 'broadcast': return 'Only the members know how far they are.';
    default: return '';
  }
}
