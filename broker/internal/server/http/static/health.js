// Whether the cluster is well, and whether what the page shows is still true.

import { watch } from './api.js';
import { age, badge, notice } from './widgets.js';

// With the time between two calls and between two drawings, a node that hangs shows within 3 s.
const silenceMillis = 1700;

export const watchStatus = () => watch('status', 900);

// healthOf returns the badge for the top bar, the notices above every page, and whether all of it is stale.
export function healthOf(session) {
  const { data: status } = watchStatus();
  if (session.error?.code === 'unreachable' || session.waitedMillis > silenceMillis) {
    const shown = session.asOf && `What is shown is ${age(session.asOf)}. `;
    return { badge: badge('bad', 'No answer'), notices: notice('bad', 'This node does not answer.', shown, 'Try the console of another node.'), stale: true };
  }
  if (!status) return {};
  const [mark, problem] = verdictOf(status);
  return { badge: mark, notices: [problem, status.warnings.map((text) => notice('warn', 'Warning:', text))] };
}

function verdictOf({ ready, nodes, brokers, warnings }) {
  const away = nodes.filter((node) => !node.reachable).length;
  if (!ready) {
    return [badge('bad', 'No leader'), notice('bad', 'No leader is serving.',
      `Nothing is accepted or delivered until a majority of the nodes is in touch. ${nodes.length - away} of ${nodes.length} can be reached.`)];
  }
  const named = (up) => brokers.filter((b) => b.up === up).map((b) => b.name).join(', ');
  if (named(false)) {
    return [badge('bad', 'Broker down'), notice('bad', `Down: ${named(false)}.`,
      `The messages there wait until it is back, and each figure that leaves them out says so. Still serving: ${named(true)}.`)];
  }
  if (away > 0) return [badge('warn', `${away} of ${nodes.length} nodes down`)];
  return [warnings.length > 0 ? badge('warn', 'Needs attention') : badge('good', 'Healthy')];
}
