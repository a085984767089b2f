// Where the operator is. All of it is in the address, so every view can be shared.

import { path, withQuery } from './api.js';

// here returns the parts of an address such as #/topics/orders?span=day.
export function here() {
  const [base, ...query] = location.hash.split('?');
  const [, section = '', name = ''] = base.split('/');
  return { base: base || '#/', section, name: decode(name), query: Object.fromEntries(new URLSearchParams(query.join('?'))) };
}

// A name such as %DLQ%billing may have been typed as it is.
function decode(name) {
  try {
    return decodeURIComponent(name);
  } catch {
    return name;
  }
}

// varied returns the present address with some parameters changed.
export const varied = (changes) => withQuery(here().base, { ...here().query, ...changes });

export const links = {
  topic: (name) => path`#/topics/${name}`,
  group: (name) => path`#/groups/${name}`,
  deadLetters: (group) => path`#/dead-letters/${group}`,
  schedule: (name) => path`#/schedules/${name}`,
  message: (q, topic) => withQuery('#/messages', { q, topic }),
};
