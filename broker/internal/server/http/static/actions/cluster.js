// What an admin can change of the cluster as a whole.

import { post } from '../api.js';
import { confirm } from '../dialog.js';
import { h } from '../dom.js';
import { may } from '../session.js';
import { button } from '../widgets.js';

export function versionButton({ version, versionLimit }) {
  const held = versionLimit > 0;
  const verb = held ? 'Let it rise' : `Hold at version ${version}`;
  return may.administer() && button(verb, () => confirm({
    title: held ? 'Let the version rise?' : `Hold the cluster at version ${version}?`,
    content: h('p', {}, held
      ? 'It rises once every node supports a higher one. After that, no node can go back to an older release.'
      : 'Nodes can then be upgraded, and rolled back again. What needs a higher version is refused meanwhile.'),
    verb, danger: held,
    async run() {
      await post('version-limit', { version: held ? 0 : version });
      return held ? 'Nothing holds the version.' : `The version is held at ${version}.`;
    },
  }));
}

export const resumeButton = () => may.administer() && button('Resume', () => confirm({
  title: 'Resume releases?',
  content: h('p', {}, 'All that is overdue is delivered at once, even what the old cluster delivered or cancelled after the backup.'),
  verb: 'Resume', danger: true,
  async run() {
    await post('resume');
    return 'Releases are resumed.';
  },
}));
