// Adding and changing recurring schedules.

import { path, post } from '../api.js';
import { confirm } from '../dialog.js';
import { h } from '../dom.js';
import { field, numberField, row, select, textArea, timeField, words } from '../fields.js';
import { links } from '../route.js';
import { may } from '../session.js';
import { editable, isDuration, readTime, zoneName } from '../time.js';
import { button, buttons } from '../widgets.js';

export const missedPolicies = { all: 'Send each', latest: 'Send only the latest', none: 'Send none' };

// textsOf returns what the form's fields hold for a schedule.
const textsOf = (s) => ({
  when: s.every ?? s.cron ?? '', zone: s.zone ?? 'UTC', body: s.body ?? '', keys: (s.keys ?? []).join(' '), tag: s.tag ?? '',
  start: editable(s.start), end: editable(s.end), count: String(s.count ?? ''), missed: s.missed ?? 'all',
});

const form = (texts, bodyIsShown) => [
  row(
    field('Repeats', 'when', { value: texts.when, required: true, hint: 'Such as 90s, or 0 9 * * MON-FRI' }),
    field('Zone', 'zone', { value: texts.zone, hint: 'Of a cron expression' })),
  textArea('Body', 'body', { value: texts.body, rows: 2, required: bodyIsShown, hint: !bodyIsShown && 'Leave it empty to keep the present one' }),
  row(field('Keys', 'keys', { value: texts.keys }), field('Tag', 'tag', { value: texts.tag })),
  row(timeField('Start', 'start', { value: texts.start }), timeField('End', 'end', { value: texts.end })),
  row(numberField('Messages in all', 'count', { value: texts.count, placeholder: 'No limit' }), select('Times missed in an outage', 'missed', missedPolicies, texts.missed)),
];

// changesOf returns the API's fields for the texts that differ from before. null clears one.
function changesOf(texts, before = {}) {
  const timeOf = (text) => (text.trim() ? readTime(text) : null);
  const when = texts.when.trim();
  const recurrence = () => (isDuration(when) ? { every: when } : { cron: when, zone: texts.zone.trim() });
  const readers = {
    when: recurrence, zone: recurrence, body: (body) => ({ body }), keys: (keys) => ({ keys: words(keys) }), tag: (tag) => ({ tag }),
    start: (text) => ({ start: timeOf(text) }), end: (text) => ({ end: timeOf(text) }), count: (text) => ({ count: Number(text) }), missed: (missed) => ({ missed }),
  };
  return Object.assign({}, ...Object.entries(readers).filter(([name]) => texts[name] !== before[name]).map(([name, read]) => read(texts[name])));
}

export const addButton = (topic) => may.sendSomewhere() && button('New schedule', () => confirm({
  title: 'New schedule',
  content: [row(field('Name', 'name', { required: true }), field('Topic', 'topic', { value: topic, required: true })), form(textsOf({ zone: zoneName() }), true)],
  verb: 'Add',
  async run(texts) {
    await post(path`schedules/${texts.name}/add`, { topic: texts.topic, ...changesOf(texts) });
    location.hash = links.schedule(texts.name);
    return `${texts.name} is added.`;
  },
}));

const edit = (schedule) => confirm({
  title: `Change ${schedule.name}`,
  content: form(textsOf(schedule), 'body' in schedule), // it is not if it is binary, or the user may not read it
  verb: 'Save',
  async run(texts) {
    const changes = changesOf(texts, textsOf(schedule));
    if (Object.keys(changes).length === 0) return 'Nothing was changed.';
    await post(path`schedules/${schedule.name}/set`, changes);
    return `${schedule.name} is saved.`;
  },
});

const commands = {
  run: ['Run now', 'Its message is sent once, now. Its times and counts stay as they are.', 'has sent its message'],
  pause: ['Pause', 'The times that pass while it is paused are skipped.', 'is paused'],
  resume: ['Resume', 'It goes on with its next time.', 'is resumed'],
  delete: ['Delete', 'It sends nothing more. This cannot be undone.', 'is deleted'],
};

function commandButton({ name }, command) {
  const [verb, effect, outcome] = commands[command];
  return button(verb, () => confirm({
    title: `${verb}: ${name}`, content: h('p', {}, effect), verb, danger: command === 'delete',
    async run() {
      await post(path`schedules/${name}/${command}`);
      if (command === 'delete') location.hash = '#/schedules';
      return `${name} ${outcome}.`;
    },
  }));
}

export const scheduleButtons = (schedule) => may.send(schedule.topic) && buttons(
  button('Change', () => edit(schedule)),
  ['run', schedule.state === 'paused' ? 'resume' : 'pause', 'delete'].map((command) => commandButton(schedule, command)));
