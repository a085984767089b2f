// Cancelling or moving all of a topic's pending messages that match a filter.

import { Failure, get, path, post } from '../api.js';
import { confirm } from '../dialog.js';
import { h } from '../dom.js';
import { field, ifPast, timeField } from '../fields.js';
import { count, plural } from '../format.js';
import { may } from '../session.js';
import { readDue } from '../time.js';
import { button, buttons } from '../widgets.js';
import { dueShortcuts } from './messages.js';

export const progressOf = ({ changed, tooLate }, verb) =>
  `${plural(changed, 'message')} ${verb}${tooLate > 0 ? `; ${count(tooLate)} had been delivered already` : ''}.`;

// bulkButtons takes the filter as the API does, and its description.
export function bulkButtons(topic, filter, described) {
  const all = Object.keys(filter).length === 0;
  const subject = () => h('p', { class: 'subject' }, h('bdi', {}, `All that is pending in ${topic}${all ? '' : ` with ${described}`}`));

  async function change(how, verb, progress) {
    let state = await post(path`topics/${topic}/bulk-changes`, { ...(all ? { all } : filter), ...how });
    while (!state.done) {
      if (!progress(`So far, ${progressOf(state, verb)}`)) return 'The change goes on.';
      state = await get(path`topics/${topic}/bulk-changes/${state.id}`).catch((error) => { // each call waits for up to a second
        throw new Failure(`its progress cannot be followed: ${error.message}`, 'begun');
      });
    }
    return progressOf(state, verb);
  }

  const move = () => confirm({
    title: 'Move these messages to one time',
    content: [subject(), timeField('New due time', 'due', { required: true, shortcuts: dueShortcuts })],
    verb: 'Move them',
    question: ({ due }) => ifPast(readDue(due), 'them'),
    run: async ({ due }, progress) => change(readDue(due), 'moved', progress),
  });
  const shift = () => confirm({
    title: 'Shift these messages',
    content: [subject(), field('By', 'by', { required: true, hint: 'Such as 2h for later, or -1d for earlier' })],
    verb: 'Shift them',
    question: ({ by }) => by.trim().startsWith('-') && ['Any that this takes into the past are delivered at once. Go on?', 'Shift earlier'],
    run: ({ by }, progress) => change({ by: by.trim() }, 'moved', progress),
  });
  const cancel = () => confirm({
    title: 'Cancel these messages?',
    content: [subject(), h('p', {}, 'They will never be delivered. This cannot be undone.')],
    verb: 'Cancel the messages', danger: true,
    run: (_, progress) => change({ cancel: true }, 'cancelled', progress),
  });
  const which = all ? 'all' : 'matching';
  return may.send(topic) && buttons(button(`Move ${which}`, move), button(`Shift ${which}`, shift), button(`Cancel ${which}`, cancel));
}
