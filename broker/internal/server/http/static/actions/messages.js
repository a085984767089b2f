// Sending a message, and cancelling or moving one that is pending.

import { now, path, post } from '../api.js';
import { confirm } from '../dialog.js';
import { h } from '../dom.js';
import { field, ifPast, row, textArea, timeField, words } from '../fields.js';
import { relative } from '../format.js';
import { may } from '../session.js';
import { editable, readDue, toTheSecond } from '../time.js';
import { button, buttons } from '../widgets.js';

export const naming = ({ id, keys = [] }, where) =>
  h('p', { class: 'subject' }, h('code', {}, id), h('bdi', {}, [...keys, where].join(' · ')));

export const dueShortcuts = { 'Now': '0s', 'In 10 min': '10m', 'In 1 h': '1h', 'In 1 day': '1d' };

const isDue = (due) => `It is due ${Date.parse(due) > now() ? `${relative(due)}, at ${toTheSecond(due)}` : 'now'}.`;

export const sendButton = (topic) => may.send(topic) && button('Send a message', () => confirm({
  title: `Send a message to ${topic}`,
  content: [
    textArea('Body', 'body', { required: true }),
    row(field('Keys', 'keys', { hint: 'Separated by spaces' }), field('Tag', 'tag')),
    timeField('Due', 'due', { value: '0s', required: true, shortcuts: dueShortcuts }),
  ],
  verb: 'Send',
  question: ({ due }) => ifPast(readDue(due), 'it'),
  async run({ body, keys, tag, due }) {
    const { messages: [sent] } = await post(path`topics/${topic}/messages`, { body, keys: words(keys), tag, ...readDue(due) });
    return `Sent as ${sent.id}. ${isDue(sent.due)}`;
  },
}));

// A stock producer's resend shares the id, so the offset id is what names one copy.
const cancel = (topic, message) => confirm({
  title: 'Cancel this message?',
  content: [naming(message, topic), h('p', {}, 'It will never be delivered. This cannot be undone.')],
  verb: 'Cancel the message', danger: true,
  async run() {
    const { changed } = await post(path`topics/${topic}/cancel`, { id: message.offsetId });
    return changed ? 'Cancelled. It will not be delivered.' : 'It had been cancelled already.';
  },
});

const move = (topic, message) => confirm({
  title: 'Move this message',
  content: [naming(message, topic), timeField('New due time', 'due', { value: editable(message.due), required: true, shortcuts: dueShortcuts })],
  verb: 'Move',
  question: ({ due }) => ifPast(readDue(due), 'it'),
  async run({ due }) {
    const moved = await post(path`topics/${topic}/move`, { id: message.offsetId, ...readDue(due) });
    return `Moved. ${isDue(moved.due)}`;
  },
});

// amendButtons are for a pending message. One that awaits its transaction has none.
export const amendButtons = (topic, message) => message.state === 'pending' && may.send(topic) && buttons(
  button('Move', () => move(topic, message), `Move ${message.id}`),
  button('Cancel', () => cancel(topic, message), `Cancel ${message.id}`));
