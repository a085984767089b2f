// The console. A page is a function from the address to elements. It is called
// twice a second and whenever data arrives, and the screen is patched to match.

import { forgetUnwatched, onChange } from './api.js';
import { closeDialogs, toast } from './dialog.js';
import { h, patch } from './dom.js';
import { explain } from './format.js';
import { healthOf } from './health.js';
import { clusterPage } from './pages/cluster.js';
import { deadLettersPage } from './pages/deadletters.js';
import { groupPage, groupsPage } from './pages/groups.js';
import { loginPage } from './pages/login.js';
import { messagesPage } from './pages/messages.js';
import { overviewPage } from './pages/overview.js';
import { schedulePage, schedulesPage } from './pages/schedules.js';
import { topicPage, topicsPage } from './pages/topics.js';
import { here, links } from './route.js';
import { logOut, watchSession } from './session.js';
import { chooseUTC, isUTC } from './time.js';
import { button, empty, heading, link, loaded } from './widgets.js';

const sections = new Map([
  ['', { title: 'Overview', page: overviewPage }],
  ['topics', { title: 'Topics', page: ({ name }) => (name ? topicPage(name) : topicsPage()) }],
  ['groups', { title: 'Groups', page: ({ name }) => (name ? groupPage(name) : groupsPage()) }],
  ['dead-letters', { title: 'Dead letters', page: ({ name }) => deadLettersPage(name) }],
  ['schedules', { title: 'Schedules', page: ({ name }) => (name ? schedulePage(name) : schedulesPage()) }],
  ['messages', { title: 'Messages', page: ({ query }) => messagesPage(query) }],
  ['cluster', { title: 'Cluster', page: clusterPage }],
]);

const lost = { title: 'No such page', page: () => [heading('No such page'), empty(link('#/', 'Go to the overview'))] };

const byID = (id) => document.getElementById(id);
const [main, search] = [byID('page'), byID('search')];

const zoneChoice = () => h('div', { class: 'choice', role: 'group', 'aria-label': 'Show times in' }, [['Local', false], ['UTC', true]].map(([text, utc]) =>
  h('button', { type: 'button', 'aria-pressed': String(utc === isUTC()), onclick: () => chooseUTC(utc) }, text)));

const account = (user) => user && h('span', { class: 'account' },
  h('span', { class: 'unseen' }, 'Logged in as '), h('strong', {}, user),
  button('Log out', () => logOut().catch((error) => toast(`You are still logged in. ${explain(error)}`))));

function drawLogin() {
  document.title = 'Log in · tminus';
  const arrived = !main.querySelector('.login');
  patch(main, loginPage());
  patch(byID('preferences'), []);
  if (arrived) {
    closeDialogs();
    main.querySelector('input').focus();
  }
}

function drawPage(session) {
  const address = here();
  const { title, page } = sections.get(address.section) ?? lost;
  const { badge, notices, stale } = healthOf(session);
  document.title = `${address.name || address.query.q || title} · tminus`;
  patch(byID('sections'), [...sections].map(([name, section]) =>
    h('a', { href: `#/${name}`, 'aria-current': name === address.section && 'page' }, section.title)));
  patch(byID('health'), badge);
  patch(byID('preferences'), [zoneChoice(), account(session.data?.user)]);
  // What a page asks for depends on the user's rights.
  const content = session.data ? page(address) : loaded(session);
  patch(main, [notices, h('div', { class: stale ? 'page stale' : 'page', 'data-key': address.base }, content)]);
}

function draw() {
  const session = watchSession();
  document.body.classList.toggle('logged-out', !session);
  if (session) drawPage(session);
  else drawLogin();
  forgetUnwatched();
}

// Drawing in a frame merges a burst of changes, and stops, with all polling, in a hidden tab.
let frame;
function drawSoon() {
  cancelAnimationFrame(frame);
  frame = requestAnimationFrame(draw);
}

let shownBase = here().base;
function arrive() {
  const { base, query } = here();
  search.elements.q.value = query.q ?? '';
  if (base !== shownBase) {
    main.focus({ preventScroll: true });
    scrollTo(0, 0);
  }
  shownBase = base;
  drawSoon();
}

search.addEventListener('submit', (event) => {
  event.preventDefault();
  location.hash = links.message(search.elements.q.value.trim());
});
addEventListener('keydown', (event) => {
  if (event.key !== '/' || event.ctrlKey || event.metaKey || event.target.closest('input, dialog')) return;
  event.preventDefault();
  search.elements.q.focus();
  search.elements.q.select();
});
addEventListener('hashchange', arrive);
onChange(drawSoon);
setInterval(drawSoon, 500);
arrive();
