// What an operator can change. Each action asks first, and then tells how it ended.

import { now, path, post, refresh } from './api.js';
import { h, patch } from './dom.js';
import { local, moment, relative, sentence } from './format.js';
import { button, notice } from './widgets.js';

const toastMillis = 6000;
let toastTimer;

function toast(text) {
  const place = document.getElementById('toast');
  patch(place, h('p', {}, text));
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => patch(place, []), toastMillis);
}

// A call that was cut off may have been carried out, and the operator must know.
const failed = ({ code, message }) => (['unknown', 'unreachable'].includes(code)
  ? notice('warn', 'This may or may not have been done.', sentence(message))
  : notice('bad', 'Nothing was changed.', sentence(message)));

// confirm shows a dialog. body gets its form's fields, and done the API's reply.
function confirm({ title, content, verb, danger, route, body, done }) {
  const problem = h('div', { role: 'alert' });
  const submit = h('button', { class: danger ? 'danger' : 'primary' }, verb);
  const dialog = h('dialog', { 'aria-label': title }, h('form', {
    async onsubmit(event) {
      event.preventDefault();
      submit.disabled = true;
      const { data, error } = await post(route, body(event.target.elements));
      submit.disabled = false;
      refresh();
      if (error && dialog.open) return patch(problem, failed(error));
      dialog.close();
      toast(error ? failed(error).textContent : done(data));
    },
  }, h('h2', {}, title), content, problem, h('footer', {}, button('Close', () => dialog.close()), submit)));
  dialog.addEventListener('close', () => dialog.remove());
  document.body.append(dialog);
  dialog.showModal();
}

const naming = ({ id, keys = [] }, where) =>
  h('p', { class: 'subject' }, h('code', {}, id), h('bdi', {}, [...keys, where].join(' · ')));

// A stock producer's resend shares the id, so the offset id is what names one copy.
function cancel(topic, message) {
  confirm({
    title: 'Cancel this message?',
    content: [naming(message, topic), h('p', {}, 'It will never be delivered. This cannot be undone.')],
    verb: 'Cancel the message', danger: true,
    route: path`topics/${topic}/cancel`,
    body: () => ({ id: message.offsetId }),
    done: ({ changed }) => (changed ? 'Cancelled. It will not be delivered.' : 'It had been cancelled already.'),
  });
}

const shortcuts = { 'Now': 0, 'In 10 min': 600_000, 'In 1 h': 3_600_000, 'In 1 day': 86_400_000 };

function move(topic, message) {
  const toSeconds = (time) => local(time).slice(0, 19);
  const due = h('input', { name: 'due', type: 'datetime-local', step: 1, required: true, max: '9999-01-01T00:00', value: toSeconds(message.due ?? now()) });
  confirm({
    title: 'Move this message',
    content: [
      naming(message, topic),
      h('label', {}, `New due time (${Intl.DateTimeFormat().resolvedOptions().timeZone})`, due),
      h('div', { class: 'buttons' }, Object.entries(shortcuts).map(([text, millis]) =>
        button(text, () => { due.value = toSeconds(now() + millis); }))),
    ],
    verb: 'Move',
    route: path`topics/${topic}/move`,
    body: (fields) => ({ id: message.offsetId, at: new Date(fields.due.value) }),
    done: (reply) => `Moved. It is due ${Date.parse(reply.due) > now() ? `${relative(reply.due)}, at ${moment(reply.due).slice(0, 19)}` : 'now'}.`,
  });
}

// amendButtons are for a pending message. One that awaits its transaction has none.
export const amendButtons = (topic, message) => message.state === 'pending' && h('span', { class: 'buttons' },
  button('Move', () => move(topic, message), `Move ${message.id}`),
  button('Cancel', () => cancel(topic, message), `Cancel ${message.id}`));

// resendButton takes the id of one dead letter, or of a message for its latest.
export const resendButton = (group, message, id) => button('Send again', () => confirm({
  title: 'Send this dead letter again?',
  content: [naming(message, message.topic), h('p', {}, `Only ${group} gets it, and its retries start afresh.`)],
  verb: 'Send again',
  route: path`groups/${group}/resend`,
  body: () => ({ id }),
  done: ({ sent }) => (sent ? `Sent again to ${group}.` : 'It had been sent again already.'),
}), `Send again ${message.id}`);

export const switchButton = ({ name, on }) => button(on ? 'Switch off' : 'Switch on', () => confirm({
  title: `Switch ${name} ${on ? 'off' : 'on'}?`,
  content: h('p', {}, on ? 'Its members get no messages until it is switched on again.' : 'Its members go on from where they stopped.'),
  verb: on ? 'Switch off' : 'Switch on', danger: on,
  route: path`groups/${name}/switch`,
  body: () => ({ on: !on }),
  done: () => `${name} is switched ${on ? 'off' : 'on'}.`,
}));
