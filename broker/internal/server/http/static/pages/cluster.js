// The nodes, their versions, and what holds the disk.

import { resumeButton, versionButton } from '../actions/cluster.js';
import { unsubscribeButton } from '../actions/groups.js';
import { h } from '../dom.js';
import { bytes, count, sentence } from '../format.js';
import { watchStatus } from '../health.js';
import { links } from '../route.js';
import { may, ownerOf } from '../session.js';
import { actionsTitle, badge, card, empty, groupLink, heading, link, loaded, none, quiet, settings, table, topicLink, when } from '../widgets.js';

export const clusterPage = () => [heading('Cluster'), loaded(watchStatus(), (status) => h('div', { class: 'page' },
  card('Nodes', null, nodeTable(status, releaseColumns)),
  card('Upgrades and restores', null, settings(
    ['Active version', versionOf(status), versionButton(status)],
    status.releasesHeld && ['Releases', 'Held since the cluster was restored', resumeButton()])),
  may.monitor() && card('What holds the disk', quiet(`commit log ${bytes(status.commitLogBytes - status.trimmedBytes)}`), unreadTable(status))))];

function versionOf({ version, versionLimit, nodes }) {
  if (versionLimit > 0 && versionLimit <= version) return `${version}, and it is held there`;
  if (nodes.some((node) => node.highestVersion > version)) return `${version}. It rises when every node is up and supports a higher one.`;
  return versionLimit > 0 ? `${version}, and it may rise to ${versionLimit}` : String(version);
}

const releaseColumns = [
  ['Release', (node) => node.release || none(), 'name'],
  ['Versions', ({ lowestVersion: low, highestVersion: high }) => (high ? [low, low < high && ` to ${high}`] : none()), 'number'],
];

export function nodeTable({ nodes, brokers }, moreColumns = []) {
  if (nodes.length === 0) return empty('This node is not in a cluster yet.');
  const furthest = ({ broker }) => Math.max(...nodes.filter((node) => node.broker === broker).map((node) => node.appliedIndex));
  const isReadOnly = ({ broker }) => brokers.some(({ name, mode }) => name === broker && mode === 'read-only');
  const brokerColumn = ['Broker', (node) => [node.broker, ' ', isReadOnly(node) && badge('warn', 'Read-only')], 'whole'];
  const stateOf = ({ id, reachable, draining }) => {
    if (!reachable) return badge('bad', id ? 'Unreachable' : 'Broker down'); // only its own Raft group could say more
    return draining ? badge('warn', 'Draining') : badge('good', 'Up');
  };
  return table([
    ['Address', (node) => h('span', { title: node.id && `Node ${node.id}` }, node.address), 'whole'],
    ...(brokers.length > 1 ? [brokerColumn] : []),
    ['Role', ({ role }) => (role === 'leader' ? h('strong', {}, 'Leader') : sentence(role) || none())],
    ['State', stateOf],
    ...moreColumns,
    ['Entries behind', (node) => (node.reachable ? count(furthest(node) - node.appliedIndex) : none()), 'number'],
  ], nodes, (node) => node.id || node.address);
}

function unreadTable({ unread, ready }) {
  if (unread.length === 0) return empty(ready ? 'At the last count, no group had a backlog or dead letters.' : 'Only a leader knows.');
  return table([
    ['Kept for', (u) => groupLink(u.group), 'name'],
    ['In', (u) => (u.deadLetters ? link(links.deadLetters(u.group), 'its dead letters') : topicLink(u.topic)), 'name'],
    ['Messages', (u) => count(u.messages), 'number'],
    ['Size', (u) => bytes(u.bytes), 'number'],
    ['Oldest', (u) => [when(u.oldest), ' ', u.expired && badge('warn', 'Past retention')], 'number'],
    [actionsTitle(), (u) => !u.deadLetters && !ownerOf(u.topic) && unsubscribeButton(u), 'number'],
  ], unread, (u) => `${u.group} ${u.topic}`);
}
