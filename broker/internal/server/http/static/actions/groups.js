// Switching and resetting a consumer group, and changing its policy and webhook.

import { path, post } from '../api.js';
import { confirm, tell } from '../dialog.js';
import { h } from '../dom.js';
import { checkbox, field, numberField, row, select, timeField } from '../fields.js';
import { may, ownerOf } from '../session.js';
import { durationText, readTime } from '../time.js';
import { button } from '../widgets.js';

export const switchButton = ({ name, on }) => may.manageGroup(name) && button(on ? 'Switch off' : 'Switch on', () => confirm({
  title: `Switch ${name} ${on ? 'off' : 'on'}?`,
  content: h('p', {}, on ? 'Its members get no messages until it is switched on again.' : 'Its members go on from where they stopped.'),
  verb: on ? 'Switch off' : 'Switch on', danger: on,
  async run() {
    await post(path`groups/${name}/switch`, { on: !on });
    return `${name} is switched ${on ? 'off' : 'on'}.`;
  },
}));

export function resetButton({ name, topics, broadcast }) {
  const names = topics.map(({ topic }) => topic).filter((topic) => !ownerOf(topic));
  return may.manageGroup(name) && !broadcast && names.length > 0 && button('Reset', () => confirm({
    title: `Reset ${name}`,
    content: [
      h('p', {}, 'The group goes on from the first message that entered each queue at or after a time. It reads later ones again, and skips earlier ones.'),
      select('Topic', 'topic', Object.fromEntries(names.map((topic) => [topic, topic]))),
      timeField('Go on from', 'to', { required: true, direction: -1, shortcuts: { 'The first message': 'first', '1 h ago': '1h', 'The end': 'last' } }),
    ],
    verb: 'Reset', danger: true,
    async run({ topic, to }) {
      await post(path`groups/${name}/reset`, { topic, to: ['first', 'last'].includes(to) ? to : readTime(to, -1) });
      return `${name} is reset in ${topic}.`;
    },
  }));
}

export const unsubscribeButton = ({ group, topic }) => may.manageGroup(group) && button('Unsubscribe', () => confirm({
  title: `Unsubscribe ${group} from ${topic}?`,
  content: h('p', {}, 'Its offsets there are forgotten, and retention may then remove the messages that it has not read.'),
  verb: 'Unsubscribe', danger: true,
  async run() {
    await post(path`groups/${group}/unsubscribe`, { topic });
    return `${group} no longer waits for ${topic}.`;
  },
}), `Unsubscribe ${group} from ${topic}`);

// Attempts that nobody has set stay empty: to save the default would override each pull consumer's own limit.
export const policyButton = ({ name, maxRetries, limitsPulls, delays, fifo }) => may.manageGroup(name) && button('Change', () => confirm({
  title: `The retry policy of ${name}`,
  content: [
    numberField('Attempts', 'attempts', { value: limitsPulls ? maxRetries + 1 : '', hint: 'With the first. Leave it empty for the default.' }),
    field('Delays', 'delays', { value: delays, hint: 'Fixed: 30s. Listed: 1s,10s,5m. Doubling: 1s..1h. Empty for the default.' }),
    checkbox('Lease each queue’s messages in order (FIFO)', 'fifo', fifo),
  ],
  verb: 'Save',
  async run(given) {
    const policy = { attempts: Number(given.attempts) || undefined, delays: given.delays.trim() || undefined, fifo: given.fifo && true };
    await post(path`groups/${name}/policy`, { reset: true, ...policy });
    return 'The policy is saved.';
  },
}), 'Change the retry policy');

// webhookButton without a group asks for one, which need not exist yet.
export const webhookButton = ({ name, webhook = {} } = {}) => may.administer() && button(webhook.origin ? 'Replace' : 'New webhook', () => confirm({
  title: name ? `The webhook of ${name}` : 'New webhook',
  content: [
    row(!name && field('Group', 'group', { required: true }), field('Topic', 'topic', { value: webhook.topic, required: true })),
    field('URL', 'url', { type: 'url', required: true, hint: 'The leader posts each of the topic’s messages to it' }),
    field('Secret', 'secret', { type: 'password', autocomplete: 'new-password', hint: 'Signs each request. Leave it empty to have a new one made.' }),
    row(
      field('Timeout', 'timeout', { value: durationText(webhook.timeoutMillis ?? 0), placeholder: '15s' }),
      numberField('Requests at once', 'concurrency', { value: webhook.concurrency, placeholder: 8 })),
  ],
  verb: 'Save',
  async run({ group = name, secret, concurrency, ...rest }) {
    const made = await post(path`groups/${group}/webhook`, { ...rest, secret: secret || undefined, concurrency: Number(concurrency) });
    if (made.secret) {
      tell('The webhook’s secret', h('p', {}, 'The target checks each request with it. It is not shown again.'), h('p', { class: 'subject' }, h('code', {}, made.secret)));
    }
    return `The webhook of ${group} is saved.`;
  },
}));

export const removeWebhookButton = ({ name, webhook }) => may.administer() && webhook && button('Remove', () => confirm({
  title: `Remove the webhook of ${name}?`,
  content: h('p', {}, 'The group stays, and its messages are kept for it.'),
  verb: 'Remove', danger: true,
  async run() {
    await post(path`groups/${name}/webhook/remove`);
    return 'The webhook is removed.';
  },
}));
