// The login. The address stays as it is, so a link leads to its page afterwards.

import { redraw } from '../api.js';
import { h } from '../dom.js';
import { field } from '../fields.js';
import { explain } from '../format.js';
import { logIn } from '../session.js';
import { notice } from '../widgets.js';

let problem;

async function submit(event) {
  event.preventDefault();
  const { user, secret } = event.target.elements;
  problem = undefined;
  try {
    await logIn(user.value.trim(), secret.value);
  } catch (error) {
    problem = error.code === 'unauthorized' ? 'The user or the secret is wrong.' : explain(error);
    secret.select();
  }
  redraw();
}

export const loginPage = () => h('form', { class: 'card login', onsubmit: submit },
  h('h1', {}, 'Log in'),
  field('User', 'user', { required: true, autocomplete: 'username' }),
  field('Secret', 'secret', { required: true, type: 'password', autocomplete: 'current-password' }),
  h('div', { role: 'alert' }, problem && notice('bad', problem)),
  h('button', { class: 'primary' }, 'Log in'));
