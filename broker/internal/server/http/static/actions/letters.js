// Sending dead letters again, and deleting them.

import { path, post } from '../api.js';
import { confirm } from '../dialog.js';
import { h } from '../dom.js';
import { plural } from '../format.js';
import { may } from '../session.js';
import { button, buttons } from '../widgets.js';
import { naming } from './messages.js';

// resendButton takes the id of one dead letter, or of a message for its latest.
export const resendButton = (group, message, id) => may.manageGroup(group) && button('Send again', () => confirm({
  title: 'Send this dead letter again?',
  content: [naming(message, message.topic), h('p', {}, `Only ${group} gets it, and its retries start afresh.`)],
  verb: 'Send again',
  async run() {
    const { sent } = await post(path`groups/${group}/resend`, { id });
    return sent ? `Sent again to ${group}.` : 'It had been sent again already.';
  },
}), `Send again ${message.id}`);

// letterButtons act on the selected ids, or on all of a group's letters if there are none.
export function letterButtons(group, ids, onDone) {
  const all = ids.length === 0;
  const [which, subject] = all ? ['all', `all dead letters of ${group}`] : [`${ids.length} selected`, plural(ids.length, 'dead letter')];
  async function change(verb) {
    const { count } = await post(path`groups/${group}/dead-letters/${verb}`, all ? { all } : { ids });
    onDone();
    return plural(count, 'dead letter');
  }
  return may.manageGroup(group) && buttons(
    button(`Send ${which} again`, () => confirm({
      title: `Send ${subject} again?`,
      content: h('p', {}, `Only ${group} gets them, and their retries start afresh. None is sent again twice.`),
      verb: 'Send again',
      run: async () => `${await change('resend')} sent again to ${group}.`,
    })),
    button(`Delete ${which}`, () => confirm({
      title: `Delete ${subject}?`,
      content: h('p', {}, 'This cannot be undone.'),
      verb: 'Delete', danger: true,
      run: async () => `${await change('delete')} deleted.`,
    })));
}
