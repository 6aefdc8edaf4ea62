import assert from 'node:assert/strict';
import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import { COUNTER, eventually, isReady, useSuite } from '../../support/index.ts';
import { enableSelfService, userWith } from '../../support/self-service.ts';
import { useBrowser } from '../../support/browser.ts';

describe('the console, for the person on call', function () {
  this.timeout(300_000);
  const suite = useSuite();
  const { open, picture } = useBrowser(suite);
  let editor, page;

  const visit = (hash, on = page) => on.goto(new URL(`/#/${hash}`, on.console.url).href);
  const ofJob = (name) => `flinkjobs/${suite.namespace}/${name}`;
  const region = (name, on = page) => on.getByRole('region', { name, exact: true });
  const button = (name) => page.getByRole('button', { name, exact: true });
  const optionsOf = (label) => page.getByLabel(label, { exact: true }).locator('option').allTextContents();

  before(async () => {
    await enableSelfService(suite);
    editor = await userWith(suite, 'editor', 'edit');
    const arrivals = join(suite.dir, 'arrivals');
    appendFileSync(arrivals, `${Date.now()} 100\n`);
    await suite.applyJob('slow', {
      job: { jarURI: 'hdfs:///jobs/shaped.jar', args: [arrivals, 'chained=20000'], upgradeMode: 'stateless' },
      sizing: { window: '1m' },
      deletionPolicy: 'cancel',
    });
    await suite.applyJob('report', {
      job: { jarURI: COUNTER, args: ['--records', '5', '--out', join(suite.dir, 'out')] },
    });
    await suite.applySession('shared', {});
    await suite.applyJob('lost', { session: { name: 'shared' }, job: { jarURI: 'hdfs:///jobs/absent.jar' } });
    await suite.applyJob('astray', { cluster: 'a-typo', job: { jarURI: COUNTER } });
    page = await open(editor.env);
  });

  it('says what to do about a missing jar, also on the page of its session', async () => {
    await visit(ofJob('lost'));
    await region('State').getByText('flink-yarn upload').waitFor();
    await region('State').getByText('docs/runbook.md#an-edit-is-refused').waitFor();
    await picture('next', page);
    assert.match((await editor.cli(['status', 'lost'])).out, /flink-yarn upload.*runbook.md#an-edit-is-refused/s);
    await visit(`flinksessions/${suite.namespace}/shared`);
    await region('Jobs')
      .getByRole('row')
      .filter({ hasText: /lost.*stalled.*absent.jar/ })
      .waitFor();
  });

  it('finds a job by its cause, opens the whole of that, and says why a list is empty', async () => {
    await visit('?search=absent.jar');
    await page.getByText('Showing 1 of 1').waitFor();
    await page.locator('.concern summary').press('Enter');
    assert.ok(await page.locator('.concern[open] summary').evaluate((note) => note.scrollHeight <= note.clientHeight));
    await visit('?labels=a+in+(');
    await page.getByText('The labels are no selector').waitFor();
    await visit('?namespace=other');
    await page.getByText('does not watch the namespace other').waitFor();
  });

  it("shows a finished job's result, offers only to run it again, and lets its page go with it", async () => {
    await suite.untilJob('report', ({ status }) => status?.phase === 'Succeeded');
    await visit(ofJob('report'));
    await region('Result').getByText('It ran for').waitFor();
    assert.deepEqual(await page.locator('.title button').allTextContents(), ['Restart']);
    await suite.delete('flinkjob', 'report');
    await page.getByText('Not found', { exact: true }).waitFor();
    assert.equal(await page.locator('.badge').count(), 0);
  });

  it('promises no state to a stateless job, and shows what becomes of a savepoint', async () => {
    await suite.untilJob('slow', isReady);
    await visit(ofJob('slow'));
    await button('Restart').click();
    await page.getByRole('dialog').getByText('with no state').waitFor();
    await button('Cancel').click();
    await button('Take a savepoint').click();
    await page.getByRole('dialog').getByRole('button', { name: 'Take a savepoint' }).click();
    await region('Savepoints').getByRole('cell', { name: 'Completed' }).waitFor();
  });

  it('searches a whole log, with context, and offers the processes and runs that there are', async () => {
    const [{ app, master }] = (await suite.get('flinkjob', 'slow')).status.ledger.hosts;
    const log = join(suite.sandbox.dir, 'logs/nodemanager', app, master.id, 'jobmanager.out');
    appendFileSync(log, `before\nthe needle\nafter\n${'hay\n'.repeat(2 ** 19)}`);
    await visit(`${ofJob('slow')}?tab=logs&stream=out&search=NEEDLE`);
    await page.getByText('1 line with this text').waitFor();
    assert.match(await region('Log').innerText(), /before\nthe needle\nafter\nhay$/);
    await eventually(
      () => optionsOf('Process'),
      (all) => all.join() === 'JobManager,TaskManager 1,One that has ended',
    );
    assert.match((await optionsOf('Run')).at(-1), /^First run/);
  });

  it("opens the cluster that is in use, with YARN's own figures", async () => {
    await visit('cluster');
    await region('Queues').getByText('Used by all').waitFor();
    await region('Usage by queue and namespace').getByText(`default · ${suite.namespace}`).waitFor();
  });

  it('shows a finding on its vertex, and the advice on memory', async () => {
    await suite.untilJob('slow', ({ status }) => status.findings && status.sizing.taskManager);
    await visit(ofJob('slow'));
    await page.locator('.vertex').getByText('SlowSink').waitFor();
    await region('Memory').getByText('The lines for the spec').click();
    await region('Past peaks of memory').waitFor();
    await region('Past peaks of records')
      .getByText(/^In a second [1-9]/)
      .waitFor();
    await picture('findings', page);
    assert.match((await editor.cli(['status', 'slow'])).out, /SlowSink in .*advised.*taskManager: \{memory: \d+m\}/s);
    const [{ name, memoryMB, advisedMB, savingMB }] = JSON.parse(
      (await editor.cli(['usage', '--waste', '-o', 'json'])).out,
    );
    assert.deepEqual([name, memoryMB - advisedMB], [`${suite.namespace}/slow`, savingMB]);
    await visit('');
    await page.getByText('With advice: 1 job').waitFor();
  });

  it('goes back to the place in a list', async () => {
    await page.setViewportSize({ width: 1024, height: 300 });
    const link = page.locator('.fleet .name').last();
    await link.scrollIntoViewIfNeeded();
    const place = await page.evaluate('scrollY');
    await link.click();
    await region('State').waitFor();
    await page.goBack();
    await eventually(
      () => page.evaluate('scrollY'),
      (now) => now > 0 && now === place,
    );
    await page.setViewportSize({ width: 1024, height: 900 });
  });

  it('shows a rollout on the fleet page, and on its own', async () => {
    const [name, { apiVersion }] = [suite.namespace, suite.job('any', {})];
    const spec = { cluster: name, only: 'all', paused: true };
    await suite.apply({ apiVersion, kind: 'FlinkRollout', metadata: { name }, spec });
    const theirs = await open({ KUBECONFIG: suite.sandbox.kubernetes.kubeconfig });
    await region(`Rollout ${name}`, theirs).getByText('0 of 2 done').waitFor();
    await picture('fleet', theirs);
    await theirs.getByText(`Rollout ${name}`).click();
    await region(name, theirs).getByText('Paused').first().waitFor();
    await picture('rollouts', theirs);
    await suite.delete('flinkrollout', name);
    await theirs.getByText('There is no FlinkRollout').waitFor();
    await theirs.close();
  });

  it('says since when no operator has been at work, and greys what is stale', async () => {
    await suite.operator.kill();
    await page.getByText(/No operator has been at work since \d{4}/).waitFor();
    assert.equal(await page.locator('.fleet tbody tr:not(.stale)').count(), 0);
    await picture('unattended', page);
    assert.match((await editor.cli(['status', 'slow'])).err, /No operator has been at work since/);
    await suite.operator.start();
    await page.getByText('The operator is not at work').waitFor({ state: 'detached' });
  });

  it('does the same when its own process hangs', async () => {
    process.kill(page.console.pid, 'SIGSTOP');
    await page
      .getByText(/The console does not answer.*What you see is from/s)
      .waitFor()
      .finally(() => process.kill(page.console.pid, 'SIGCONT'));
  });
});
