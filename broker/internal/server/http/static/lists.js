// Lists that are sorted and filtered in the browser. The address holds the order and the filter.

import { h } from './dom.js';
import { count } from './format.js';
import { here, varied } from './route.js';
import { empty, link, quiet, table } from './widgets.js';

export const filterBox = (label) => h('input', {
  type: 'search', placeholder: label, 'aria-label': label, value: here().query.filter ?? '', spellcheck: 'false',
  oninput: (event) => location.replace(varied({ filter: event.target.value, cursor: '' })),
});

// Redrawing thousands of rows every second would make the page sluggish.
const maxRows = 100;

// namedList draws the items whose names match the filter box. A column is [title, cell, class, value],
// and can be sorted if it has a value. The first is the default order.
export function namedList(columnList, items) {
  const { filter = '', sort = columnList[0][0] } = here().query;
  const part = filter.trim().toLowerCase();
  const matches = items.filter(({ name }) => name.toLowerCase().includes(part));
  if (matches.length === 0) return empty(`None of ${count(items.length)} has “${filter}” in its name.`);

  const descending = sort.startsWith('-');
  const sorted = columnList.find(([title, , , value]) => value && title === sort.replace(/^-/, '')) ?? columnList[0];
  const withLinks = columnList.map((column) => {
    const [title, cell, kind, value] = column;
    if (!value) return column;
    const largestFirst = column === sorted ? !descending : typeof value(items[0]) === 'number';
    const order = column === sorted && (descending ? 'descending' : 'ascending');
    return [link(varied({ sort: largestFirst ? `-${title}` : title }), title), cell, kind, { 'aria-sort': order }];
  });
  return [
    table(withLinks, sortBy(matches, sorted[3], descending).slice(0, maxRows), ({ name }) => name),
    matches.length > maxRows && h('footer', {}, quiet(`The first ${maxRows} of ${count(matches.length)}. Filter or sort to find the others.`)),
  ];
}

// sortBy puts the items that have no value last, either way.
function sortBy(items, valueOf, descending) {
  const compare = (a, b) => Number(a === undefined) - Number(b === undefined) || (descending ? -1 : 1) * (Number(a > b) - Number(a < b));
  return items.map((item) => [valueOf(item), item]).sort(([a], [b]) => compare(a, b)).map(([, item]) => item);
}

// timeValue is for a column of times, which is first sorted with the earliest at the top.
export const timeValue = (time) => time && new Date(time).toISOString();
