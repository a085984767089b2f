// The console. A page is a function from the address to elements. It is called
// twice a second and whenever data arrives, and the screen is patched to match.

import { forgetUnwatched, onChange, watch } from './api.js';
import { h, patch } from './dom.js';
import { sentence } from './format.js';
import { deadLettersPage } from './pages/deadletters.js';
import { groupPage, groupsPage } from './pages/groups.js';
import { messagesPage } from './pages/messages.js';
import { overviewPage } from './pages/overview.js';
import { topicPage, topicsPage } from './pages/topics.js';
import { here, links } from './route.js';
import { badge, empty, heading, link, notice } from './widgets.js';

const sections = new Map([
  ['', { title: 'Overview', page: overviewPage }],
  ['topics', { title: 'Topics', page: ({ name }) => (name ? topicPage(name) : topicsPage()) }],
  ['groups', { title: 'Groups', page: ({ name }) => (name ? groupPage(name) : groupsPage()) }],
  ['dead-letters', { title: 'Dead letters', page: ({ name }) => deadLettersPage(name) }],
  ['messages', { title: 'Messages', page: ({ query }) => messagesPage(query) }],
]);

const lost = { title: 'No such page', page: () => [heading('No such page'), empty(link('#/', 'Go to the overview'))] };

// healthOf returns the badge for the top bar, and the notices above every page.
function healthOf({ data: status, error }) {
  if (error) {
    return [badge('bad', 'No answer'), notice('bad', 'This node does not answer.', 'What is shown may be out of date. Try the console of another node.')];
  }
  if (!status) return [];
  const away = status.nodes.filter((node) => !node.reachable).length;
  const warnings = status.warnings.map((text) => h('div', { class: 'notice warn', 'data-key': text }, sentence(text)));
  if (!status.ready) {
    return [badge('bad', 'No leader'), notice('bad', 'No leader is serving.',
      `Nothing is accepted or delivered until a majority of the nodes is in touch. ${status.nodes.length - away} of ${status.nodes.length} can be reached.`), warnings];
  }
  const down = status.brokers.filter(({ up }) => !up).map(({ name }) => name).join(', ');
  if (down) {
    return [badge('bad', 'Broker down'), notice('bad', `${down} is down.`,
      'Lists and counts leave out its messages, which wait until it is back. Sends go to the other brokers.'), warnings];
  }
  if (away > 0) return [badge('warn', `${away} of ${status.nodes.length} nodes down`), warnings];
  return [warnings.length > 0 ? badge('warn', 'Needs attention') : badge('good', 'Healthy'), warnings];
}

const main = document.getElementById('page');
const search = document.getElementById('search');

function draw() {
  const address = here();
  const { title, page } = sections.get(address.section) ?? lost;
  const [health, ...notices] = healthOf(watch('status'));
  document.title = `${address.name || address.query.q || title} · tminus`;
  patch(document.getElementById('sections'), [...sections].map(([name, section]) =>
    h('a', { href: `#/${name}`, 'aria-current': name === address.section && 'page' }, section.title)));
  patch(document.getElementById('health'), health);
  patch(main, [notices, h('div', { class: 'page', 'data-key': address.base }, page(address))]);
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
