/** A short visit, with no JVM. test/full/console has the rest. */
import assert from 'node:assert/strict';
import { kubectl } from '../../sandbox/kubernetes.ts';
import { useBrowser } from '../support/browser.ts';
import { COUNTER, useSuite } from '../support/index.ts';

describe('the console in Chromium', () => {
  const suite = useSuite();
  const { open, picture } = useBrowser(suite);
  const region = (name) => page.getByRole('region', { name, exact: true });
  let page;

  before(async () => {
    await suite.applyJob('archive', { job: { jarURI: COUNTER, state: 'suspended' } });
    await suite.applyJob('lost', { job: { jarURI: 'hdfs:///jobs/absent.jar' } });
    page = await open({ KUBECONFIG: suite.sandbox.kubernetes.kubeconfig }, ['-n', suite.namespace]);
  });

  it('leads from the cause of a stall to its next step', async () => {
    await page.getByText('Showing 2 of 2').waitFor();
    await page.getByLabel('Search').fill('absent.jar');
    await page.getByText('Showing 1 of 1').waitFor();
    await page.locator('.fleet .name').click();
    await region('State').getByText('flink-yarn upload').waitFor();
  });

  it('says since when no operator has been at work', async () => {
    await page.goBack();
    await suite.operator.stop();
    await page.getByText(/No operator has been at work since \d{4}/).waitFor();
    assert.equal(await page.locator('.fleet tbody tr:not(.stale)').count(), 0);
  });

  it('shows a stalled rollout, with the job that has failed and the next step', async () => {
    const [name, { apiVersion }] = [suite.namespace, suite.job('any', {})];
    await suite.apply({ apiVersion, kind: 'FlinkRollout', metadata: { name }, spec: { cluster: name } });
    const because = { reason: 'TooManyFailures', message: 'One move has failed.', observedGeneration: 1 };
    const conditions = Object.entries({ Ready: 'False', Stalled: 'True' }).map(([type, status]) => ({
      ...because,
      type,
      status,
      lastTransitionTime: '2026-01-01T00:00:00Z',
    }));
    const failed = [{ kind: 'FlinkJob', namespace: name, name: 'lost', message: 'Its main() threw.' }];
    const status = JSON.stringify({ status: { observedGeneration: 1, total: 2, done: 0, failed, conditions } });
    await kubectl(suite.sandbox.kubernetes, [
      'patch',
      'flinkrollout',
      name,
      '--subresource=status',
      '--type=merge',
      '-p',
      status,
    ]);
    await region(`Rollout ${name}`).getByText('0 of 2 done, 1 failed').waitFor();
    await page.getByText(`Rollout ${name}`).click();
    await region(name)
      .getByRole('row')
      .filter({ hasText: /lost.*Its main\(\) threw/ })
      .waitFor();
    await region(name).getByText('docs/runbook.md').waitFor();
    await picture('stalled-rollout', page);
    await suite.delete('flinkrollout', name);
    await suite.operator.start();
  });
});
