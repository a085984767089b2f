// Making a topic, and changing how it releases and keeps messages.

import { path, post } from '../api.js';
import { confirm } from '../dialog.js';
import { h } from '../dom.js';
import { field, numberField } from '../fields.js';
import { plural } from '../format.js';
import { links } from '../route.js';
import { may } from '../session.js';
import { durationText } from '../time.js';
import { button } from '../widgets.js';

export const createButton = () => may.createTopics() && button('New topic', () => confirm({
  title: 'New topic',
  content: [
    field('Name', 'name', { required: true, hint: 'Letters, digits, - and _' }),
    numberField('Queues', 'queues', { value: 4, required: true, hint: 'A group that pulls can keep as many members busy' }),
  ],
  verb: 'Create',
  async run({ name, queues }) {
    const { created } = await post(path`topics/${name}/create`, { queues: Number(queues) });
    location.hash = links.topic(name);
    return created ? `${name} is created.` : `${name} was there already, and is left as it was.`;
  },
}));

export const pauseButton = ({ name, paused }) => may.manageTopic(name) && button(paused ? 'Resume' : 'Pause', () => confirm({
  title: `${paused ? 'Resume' : 'Pause'} the releases of ${name}?`,
  content: h('p', {}, paused
    ? 'All that has fallen due meanwhile is delivered, as fast as the release rate allows.'
    : 'Its delayed messages stay pending when they fall due. Messages without a delay are not held.'),
  verb: paused ? 'Resume' : 'Pause', danger: !paused,
  async run() {
    await post(path`topics/${name}/pause`, { paused: !paused });
    return `${name} is ${paused ? 'resumed' : 'paused'}.`;
  },
}));

export const rateButton = ({ name, releaseRate }) => may.manageTopic(name) && button('Change', () => confirm({
  title: `The release rate of ${name}`,
  content: numberField('Messages a second', 'rate', { value: releaseRate || '', hint: 'For each Raft group. Leave it empty for no limit.' }),
  verb: 'Save',
  async run({ rate }) {
    await post(path`topics/${name}/release-rate`, { perSecond: Number(rate) });
    return rate ? `${name} releases up to ${plural(Number(rate), 'message')} a second.` : `${name} has no release rate.`;
  },
}), 'Change the release rate');

export const maxAgeButton = ({ name, maxAgeMillis }) => may.manageTopic(name) && button('Change', () => confirm({
  title: `The maximum age of ${name}`,
  content: field('Drop messages after', 'age', { value: durationText(maxAgeMillis), hint: 'Such as 12h or 7d. Leave it empty to keep what a group waits for.' }),
  verb: 'Save',
  question: ({ age }) => age.trim() && [`Messages older than ${age} are dropped for good, even if a group has not read them. Go on?`, 'Drop them'],
  async run({ age }) {
    await post(path`topics/${name}/max-age`, { age: age.trim() || '0' });
    return 'The maximum age is saved.';
  },
}), 'Change the maximum age');
