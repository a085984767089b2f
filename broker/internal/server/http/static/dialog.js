// Dialogs. Each change asks first, and then tells how it ended.

import { Failure, refresh } from './api.js';
import { h, patch } from './dom.js';
import { explain } from './format.js';
import { button, notice } from './widgets.js';

// A toast stays until the operator goes on, so there is time to read it.
export const toast = (text) => patch(document.getElementById('toast'), text && h('p', {}, text));
for (const type of ['keydown', 'pointerdown']) addEventListener(type, () => toast());

// A call that was cut off may have been carried out, and the operator must know.
function failed(error) {
  if (!(error instanceof Failure)) throw error;
  if (error.code === 'begun') return notice('warn', 'It has begun, and will go on.', explain(error));
  return ['unknown', 'unreachable'].includes(error.code)
    ? notice('warn', 'This may or may not have been done.', explain(error))
    : notice('bad', 'Nothing was changed.', explain(error));
}

function show(title, attributes, ...content) {
  const dialog = h('dialog', { 'aria-label': title }, h('form', attributes, h('h2', {}, title), content));
  dialog.addEventListener('close', () => dialog.remove());
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

const closeButton = () => button('Close', (event) => event.target.closest('dialog').close());

export function closeDialogs() {
  for (const dialog of document.querySelectorAll('dialog')) dialog.close();
}

// tell shows something that must not pass as a toast does.
export const tell = (title, ...content) => show(title, {}, content, h('footer', {}, closeButton()));

// confirm shows a form, and has run carry it out. That gets the fields' values, and a function that
// shows its progress and returns whether the dialog is still open. It returns what to tell the
// operator, or throws a Failure.
//
// question may return [text, verb] for values that are likely a mistake. They then take a second yes.
export function confirm({ title, content, verb, danger, question, run }) {
  const word = h('div', { role: 'alert' });
  const submit = h('button', { class: danger ? 'danger' : 'primary' }, verb);
  let questioned = false;
  let running = false;

  function progress(text) {
    patch(word, notice('info', text));
    return dialog.open;
  }

  async function carryOut(values) {
    const [text, answer] = (!questioned && question?.(values)) || [];
    if (text) {
      [questioned, submit.textContent] = [true, answer];
      patch(word, notice('warn', text));
      return;
    }
    const outcome = await run(values, progress).finally(refresh);
    dialog.close();
    toast(outcome);
  }

  const dialog = show(title, {
    oninput() {
      [questioned, submit.textContent] = [false, verb];
      patch(word, []);
    },
    async onsubmit(event) {
      event.preventDefault();
      if (running) return;
      submit.ariaDisabled = running = true; // to disable it would lose the focus
      try {
        await carryOut(Object.fromEntries(new FormData(event.target)));
      } catch (error) {
        if (dialog.open) patch(word, failed(error));
        else toast(failed(error).textContent);
      }
      submit.ariaDisabled = running = false;
    },
  }, content, word, h('footer', {}, closeButton(), submit));
}
