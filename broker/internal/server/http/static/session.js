// Who is logged in, and what they may do. The broker decides that; the pages only
// leave out what it would refuse.

import { forgetAll, post, watch } from './api.js';

let loggedOut = false;
let rights = {};

// watchSession returns the watch of the session, or nothing while a login is needed.
// The node answers it alone, so it also shows soonest whether that node is there.
export function watchSession() {
  if (loggedOut) return undefined;
  const session = watch('session', 400);
  loggedOut = session.error?.code === 'unauthorized';
  rights = session.data?.rights ?? {};
  return loggedOut ? undefined : session;
}

export async function logIn(name, secret) {
  const bytes = new TextEncoder().encode(`${name}:${secret}`);
  await post('login', {}, { Authorization: `Basic ${btoa(String.fromCharCode(...bytes))}` });
  loggedOut = false;
  forgetAll();
}

export async function logOut() {
  await post('logout');
  loggedOut = true;
  forgetAll();
}

// In a pattern, only the star is special.
const toRegExp = (pattern) => new RegExp(`^${pattern.replaceAll('|', '\\|').replaceAll('*', '.*')}$`);
const covers = (name, ...lists) => rights.admin || lists.flatMap((list) => rights[list] ?? []).some((pattern) => toRegExp(pattern).test(name));
const hasAny = (...lists) => rights.admin || lists.some((list) => rights[list]);

// A group's retry and dead-letter topics go by the rights to that group.
export const ownerOf = (topic) => /^%(?:RETRY|DLQ)%(.*)/.exec(topic)?.[1];
const reaches = (topic, list) => (ownerOf(topic) ? covers(ownerOf(topic), 'groups', 'adminGroups') : covers(topic, list, 'adminTopics'));

export const may = {
  administer: () => Boolean(rights.admin),
  monitor: () => Boolean(rights.admin || rights.monitor),
  send: (topic) => reaches(topic, 'send'),
  read: (topic) => reaches(topic, 'consume'),
  manageTopic: (topic) => (ownerOf(topic) ? covers(ownerOf(topic), 'adminGroups') : covers(topic, 'adminTopics')),
  manageGroup: (group) => covers(group, 'adminGroups'),
  sendSomewhere: () => hasAny('send', 'adminTopics'),
  createTopics: () => hasAny('adminTopics'),
};
