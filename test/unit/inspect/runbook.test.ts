import assert from 'node:assert/strict';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { nextStepOf, stepFor } from '../../../src/inspect/runbook.ts';

const read = (path) => readFileSync(path, 'utf8');
const anchorsOf = (path) =>
  [...read(path).matchAll(/^#+ (.*)/gm)].map(([, title]) =>
    title
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );

function leadsSomewhere(link, from = 'README.md') {
  const [file, anchor] = link.split('#');
  const path = file ? join(dirname(from), file) : from;
  return existsSync(path) && (!anchor || anchorsOf(path).includes(anchor));
}

describe('the manual', () => {
  it('has no link that leads nowhere', () => {
    const pages = [
      'README.md',
      'CHANGELOG.md',
      ...readdirSync('docs')
        .filter((name) => name.endsWith('.md'))
        .map((name) => `docs/${name}`),
    ];
    const broken = pages.flatMap((page) =>
      [...read(page).matchAll(/\]\((?!https?:)([^)\s]+)\)/g)].flatMap(([, link]) =>
        leadsSomewhere(link, page) ? [] : `${page}: ${link}`,
      ),
    );
    assert.deepEqual(broken, []);
  });

  it('has an entry of the runbook for each alert', () => {
    const alerts = read('charts/flink-yarn-operator/files/alerts.yaml');
    const links = [...alerts.matchAll(/runbook_url: (\S+)/g)].map(([, link]) => link);
    assert.equal(links.filter((link) => leadsSomewhere(link)).length, alerts.match(/- alert:/g).length);
  });

  it('has a next step for each reason of trouble', () => {
    const types = read('src/runtime/reason.ts')
      .split(/^type /m)
      .filter((type) => /^(Bad|Incident|Warning)/.test(type));
    const reasons = types.flatMap((type) => [...type.matchAll(/\| '(\w+)'/g)].map(([, reason]) => reason));
    const isWhole = (step) => step?.runs && step.data && step.command && leadsSomewhere(step.link);
    assert.deepEqual(
      reasons.filter((reason) => !isWhole(stepFor(reason))),
      [],
    );
  });
});

describe('the next step', () => {
  const stepOf = (...conditions) =>
    nextStepOf({
      metadata: { namespace: 'shop', name: 'orders', generation: 1 },
      status: {
        observedGeneration: 1,
        conditions: conditions.map(([type, reason]) => ({ type, reason, status: 'True' })),
      },
    });

  it('is none for a job that is well', () => assert.equal(stepOf(['Ready', 'Running']), undefined));

  it('goes by the condition that has the reason, and names the job', () => {
    assert.match(stepOf(['Degraded', 'NoRecoveryPoint']).advice, /Turn on retained checkpoints/);
    const { advice, command } = stepOf(['Stalled', 'NoRecoveryPoint'], ['Degraded', 'Flapping']);
    assert.match(advice, /^The job cannot take a savepoint/);
    assert.equal(command, 'flink-yarn status orders -n shop');
  });
});
